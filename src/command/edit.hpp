#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/log.hpp"

namespace cudaop::core {

/// One change to a CommandLine or a Compile. It reads nothing but the command and the values that
/// it was made with.
template <typename Command>
struct Edit {
  /// These two are for --verbose.
  std::string name;
  std::string reason;
  std::function<void(Command&)> change;
};

template <typename Command>
using Edits = std::vector<Edit<Command>>;

/// Applies the edits in their order. A verbose log names each one that changed something.
template <typename Command>
Command edited(Command command, const Edits<Command>& edits, const Log& log) {
  for (const auto& edit : edits) {
    const auto before = log.level == Log::Level::verbose ? std::optional(command) : std::nullopt;
    edit.change(command);
    if (before && *before != command) log.detail("edit '" + edit.name + "': " + edit.reason);
  }
  return command;
}

}  // namespace cudaop::core
