#pragma once

#include <string>
#include <string_view>

namespace cudaop::core {

/// The AMD target that an architecture list names, in lower case: "gfx90a", "gfx942:xnack-". Empty
/// if it names none. Throws if it is misspelt, or stands beside other entries.
std::string gfx_target_in(std::string_view list);

}  // namespace cudaop::core
