#pragma once

#include <optional>

#include "base/path.hpp"

// nvcc splits its arguments at commas and pastes them into shell commands. This is the one place
// that knows how to get text through it unchanged.

namespace cudaop::core {

/// nvcc options as a user writes them, sorted by where they must go.
struct NvccOptions {
  /// -I, -isystem, -include, -D and -U in the host compiler's joined spelling, in their order.
  Strings preprocessor;
  /// For the host compiler, one word each.
  Strings host;
  /// nvcc's own, checked to be harmless in a shell.
  Strings own;
  /// From -std, as 17 or 20.
  std::optional<int> standard;
};

/// Throws for an option that cannot be made to arrive as typed.
NvccOptions parse_nvcc_options(const Strings& options);

/// The nvcc arguments that deliver these words to the host compiler unchanged.
Strings through_to_host(const Strings& words);

/// The same for `NvccOptions::preprocessor`, in nvcc's own spelling where that is safe.
Strings preprocessor_arguments(const Strings& options);

/// Whether nvcc can be given this source directly.
bool nvcc_takes_source(const Path& source);

/// Whether this path survives the shell command that nvcc pastes it into.
bool nvcc_takes_compiler(const Path& compiler);

/// Throws if nvcc cannot use or report files below this path.
void check_nvcc_can_name(const std::string& path);

/// The year of "c++17", "gnu++2a" and the like.
std::optional<int> standard_named(std::string_view name);

}  // namespace cudaop::core
