#pragma once

#include <optional>
#include <string>

#include "base/environment.hpp"

namespace cudaop::core {

/// Creates the folder and its "v1" if need be, and returns why it cannot be written to, if so.
std::optional<std::string> prepare_cache_folder(const Path& folder, const Environment& environment);

/// Why other users could have put code into `folder`, if they could and that was not allowed
/// with CUDAOP_CACHE_SHARED.
std::optional<std::string> why_untrusted(const Path& folder, const Environment& environment);

/// Whether other users than its owner may write to it.
bool is_open_to_others(const Path& path);

}  // namespace cudaop::core
