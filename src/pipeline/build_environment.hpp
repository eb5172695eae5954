#pragma once

#include "base/context.hpp"
#include "model/request.hpp"
#include "model/toolchain.hpp"

namespace cudaop::core {

/// What `cudaop run`, `cudaop env` and `cudaop.activate()` give to somebody else's build.
struct BuildEnvironment {
  /// To be set. None if CudaOp steps aside.
  std::map<std::string, std::string> variables;
  Selection selection;
  Strings notes;
};

/// Chooses a toolchain, for the Python's own framework if `find_framework`, and makes its view.
BuildEnvironment prepare_build_environment(Request request, bool find_framework,
                                           const Context& context);

/// The interpreter that a command installs for, or without a command the active one.
std::optional<Path> python_of_command(const Strings& command, const Environment& environment);

/// Whether the command is one of pip's or uv's that builds in an environment of its own.
bool builds_in_isolation(const Strings& command, const Environment& environment);

bool installs_packages(const Strings& command);

}  // namespace cudaop::core
