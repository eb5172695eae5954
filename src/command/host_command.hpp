#pragma once

#include <optional>

#include "base/path.hpp"

namespace cudaop::core {

/// A compile command that a build system wrote, taken apart.
struct HostCommand {
  /// The compiler and its options, less those below.
  Strings command;
  Path source;
  Path output;
  Path depfile;
  std::string depfile_target;
};

/// Nothing if the command reads or writes files that the cache would not know of.
std::optional<HostCommand> parse_host_command(const Strings& words);

}  // namespace cudaop::core
