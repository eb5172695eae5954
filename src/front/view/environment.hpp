#pragma once

#include "toolchain/resolve.hpp"

namespace cudaop::core {

/// What `cudaop run`, `cudaop env` and `cudaop.activate()` give to somebody else's build.
struct BuildEnvironment {
  /// To be set. None if CudaOp steps aside.
  std::map<std::string, std::string> variables;
  Selection selection;
  Strings notes;
};

/// Chooses a toolchain, by default for the framework of the Python that `command` installs for, and
/// makes its view. Says its notes.
BuildEnvironment prepare_build_environment(const ToolchainOptions& options, const Strings& command,
                                           const Context& context);

/// `cudaop run`: runs the command in that environment, and then says what its compilers did.
Outcome run_in_view(const ToolchainOptions& options, const Strings& command,
                    const Context& context);

}  // namespace cudaop::core
