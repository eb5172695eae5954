#pragma once

#include "model/machine.hpp"
#include "model/request.hpp"
#include "select/problem.hpp"

namespace cudaop::core {

struct CudartChoice {
  /// None for the toolkit's static library.
  std::optional<SharedCudart> shared;
  std::string reason;
  Strings warnings;
  std::optional<Problem> problem;
};

CudartChoice select_cudart(const Request& request, const Toolkit& toolkit, const Machine& machine);

}  // namespace cudaop::core
