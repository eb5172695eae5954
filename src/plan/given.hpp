#pragma once

#include "plan/plan.hpp"

// What an op adds to the commands that a build system wrote. docs/cmake.md lists it all.

namespace cudaop::core {

/// A compile for nvcc becomes one of the same source as C++.
Compile plan_given_host_compile(Compile given, const Toolchain& toolchain);

Compile plan_given_cuda_compile(const Options& given, const ConfiguredOp& op, const Unit& unit,
                                Strings& warnings);

/// Removes the toolchain's targets from a build system's options if they yield to others there.
void yield_targets(Options& given, const ConfiguredOp& op);

/// A build system's device link, on the op's toolchain and with its options for device code.
Strings plan_given_device_link(const std::vector<Argument>& given, const ConfiguredOp& op);

/// What a command for nvcc lacks of the toolchain: its host compiler and, `with_targets`, its
/// targets.
Strings missing_nvcc_options(const Options& given, const ConfiguredOp& op, bool with_targets);

/// For a build system that knows nothing of the op: what its compiles and its link lack.
Strings missing_compile_options(Tool tool, const Options& given, const ConfiguredOp& op);
Strings missing_link_options(Tool tool, const Options& given, const ConfiguredOp& op);

/// What nvcc needs, beyond the path of its host compiler, to build a program for the toolchain.
Strings detection_options(const Toolchain& toolchain);

/// Variables of CMake's CUDA language that older releases of CMake leave unset, as NAME=VALUE.
Strings language_supplement(const Cuda& cuda);

/// The rule with which CMake writes, for a CUDA source, a command that clangd can read.
std::string editor_rule(const Cuda& cuda);

}  // namespace cudaop::core
