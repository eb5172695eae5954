#pragma once

#include "base/path.hpp"
#include "trim/needs.hpp"

namespace cudaop::core {

/// What `trim_file` says of a source that has nothing to gain.
constexpr std::string_view includes_no_torch = "it includes no header of torch's";

/// Trims the headers in a preprocessed file. Returns why it left the file alone, if it did.
std::string trim_file(const Path& file, const Paths& torchs_include_dirs, Bodies bodies);

}  // namespace cudaop::core
