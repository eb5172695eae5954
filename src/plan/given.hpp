#pragma once

#include "command/command_line.hpp"
#include "command/edit.hpp"
#include "model/configured_op.hpp"
#include "plan/plan.hpp"

// The edits that fit somebody else's commands to a toolchain and to an op.
// docs/reference/build-systems.md lists what they add.

namespace cudaop::core {

/// Has `nvcc` run the command, with the toolchain's host compiler unless it names its own.
Edit<CommandLine> fit_toolchain(const Toolchain& toolchain, const Path& nvcc);

// For a build system that knows nothing of the op: what its compiles and its link lack.
Edit<CommandLine> add_targets(const ConfiguredOp& op);
Edit<CommandLine> add_compile_usage(const ConfiguredOp& op);
Edit<CommandLine> add_link_usage(const ConfiguredOp& op);

/// Gives a device link the op's options for device code.
Edit<CommandLine> add_device_link_options(const ConfiguredOp& op);

/// Removes the toolchain's targets from a build system's options if they yield to others there.
void yield_targets(Options& given, const ConfiguredOp& op);

// These turn a build system's compile into a planned one, whose output the engine places.

/// A compile for nvcc becomes one of the same source as C++.
Edits<Compile> edits_for_host_source(const Toolchain& toolchain);
/// For a command that `fit_toolchain` has edited. What had to be adjusted is added to `warnings`.
Edits<Compile> edits_for_cuda_source(const ConfiguredOp& op, const Unit& unit, Strings& warnings);

}  // namespace cudaop::core
