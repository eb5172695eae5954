#pragma once

#include <optional>

#include "base/path.hpp"

// nvcc splits its arguments at commas and pastes them into shell commands. This is the one place
// that knows what becomes of text on that way, and how to get it through unchanged.

namespace cudaop::core {

/// The items of a list, as nvcc reads one: commas outside double quotes separate them, a backslash
/// protects the next character, and the quotes stay.
Strings nvcc_list(std::string_view text);

/// The words of an options file, or of NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS.
Strings nvcc_words(std::string_view text);

/// The words that the value of -Xcompiler delivers. Nothing is expanded.
Strings host_words(std::string_view value);

/// The nvcc argument that delivers this word to the host compiler unchanged.
std::string through_to_host(std::string_view word);

/// Whether nvcc can be given this source directly.
bool nvcc_takes_source(const Path& source);

/// Whether this path survives the shell command that nvcc pastes it into.
bool nvcc_takes_compiler(const Path& compiler);

/// Throws if nvcc cannot use or report files below this path.
void check_nvcc_can_name(const std::string& path);

}  // namespace cudaop::core
