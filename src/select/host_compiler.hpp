#pragma once

#include "model/request.hpp"
#include "model/toolchain.hpp"
#include "select/problem.hpp"

namespace cudaop::core {

struct CompilerChoice {
  HostCompiler compiler;
  bool only_for_nvcc = false;
  std::string reason;
  std::vector<Rejection> rejected;
  Strings warnings;
  std::optional<Problem> problem;
};

/// Throws if an ordered compiler does not work or two orders conflict, whatever the toolkit.
void check_compiler_orders(const Machine& machine);

/// The host compiler for a toolkit, or with none for a build without CUDA. A pair that has not had
/// its trial yet counts as working.
CompilerChoice select_host_compiler(const Request& request, const Toolkit* toolkit,
                                    const Machine& machine);

}  // namespace cudaop::core
