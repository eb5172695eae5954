#pragma once

#include "base/error.hpp"
#include "base/path.hpp"

namespace cudaop::core {

/// The line of a build's output that tells best what went wrong: a compiler's or linker's first
/// error, else CMake's, else Python's exception.
std::string first_error_in(std::string_view output);

/// The end of a failed `cudaop install`. `cause` may be empty, or have a fix on a line of its own.
Error build_failure(const std::string& label, const std::string& first_error, std::string cause,
                    const Path& log);

}  // namespace cudaop::core
