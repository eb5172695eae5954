#pragma once

#include "front/cmake/probe.hpp"

// Answers as set() commands, for variables that start with CudaOp_.

namespace cudaop::core {

/// What the package needs to know on any machine.
std::string cmake_constants();

/// `op_file` is where the answer's op was saved, if it was.
std::string cmake_script(const CMakeAnswer& answer, const Path& op_file);

}  // namespace cudaop::core
