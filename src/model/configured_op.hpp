#pragma once

#include "model/toolchain.hpp"

namespace cudaop::core {

/// What was settled when a project was configured, which its build hands back with every command.
struct ConfiguredOp {
  /// Only what the commands do not show: the framework, the sources' own architectures.
  Recipe recipe;
  Toolchain toolchain;
  /// Nobody asked for the toolchain's targets, so they give way to any that a command names.
  bool targets_yield = false;
  /// The sources that support none of the targets.
  Paths left_out = {};
  /// What CMake adds to the link for the CUDA language's own compilers, which need not be the op's.
  Strings foreign_link_dirs = {};
};

std::string serialize(const ConfiguredOp& op);
ConfiguredOp read_configured_op(const Path& file);

}  // namespace cudaop::core
