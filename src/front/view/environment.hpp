#pragma once

#include "model/view.hpp"
#include "toolchain/resolve.hpp"

namespace cudaop::core {

/// What `cudaop run`, `cudaop env` and `cudaop.activate()` give to somebody else's build.
struct BuildEnvironment {
  /// To be set. None if CudaOp steps aside.
  std::map<std::string, std::string> variables;
  std::optional<View> view;
  Selection selection;
  Strings notes;
};

/// Chooses a toolchain, by default for the framework of the Python that `command` installs for, and
/// makes its view. Says its notes.
BuildEnvironment prepare_build_environment(const ToolchainOptions& options, const Strings& command,
                                           const Context& context);

/// The same for a build in a folder that holds no earlier one. The request names its framework.
BuildEnvironment environment_for_clean_build(const Request& request, const Context& context);

/// Why CudaOp leaves a build as it is, if it does: "since torch 2.11 is built for ROCm".
std::optional<std::string> reason_to_step_aside(const Request& request, const Machine& machine);

/// "CUDA 13.0 at /opt/cuda, g++ 12.2.0 (/usr/bin/g++), for torch 2.11 (CUDA 13.0)"
std::string describe_in_one_line(const Toolchain& toolchain);

/// `cudaop run`: runs the command in that environment, and then says what its compilers did.
Outcome run_in_view(const ToolchainOptions& options, const Strings& command,
                    const Context& context);

}  // namespace cudaop::core
