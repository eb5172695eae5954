#pragma once

#include "model/machine.hpp"
#include "model/request.hpp"
#include "select/problem.hpp"

namespace cudaop::core {

/// Why the toolkit cannot compile at all: a missing part, or parts that do not belong together.
std::optional<Problem> toolkit_defect(const Toolkit& toolkit, const Request& request,
                                      const Machine& machine);

/// The libcudart that the op will live beside: the process's, else the framework's.
std::optional<SharedCudart> cudart_in_use(const Machine& machine);

/// Set if the toolkit is of another major version than the framework.
std::optional<Problem> framework_mismatch(const Toolkit& toolkit, const Machine& machine);

/// Set if the driver of the visible GPUs is too old for the toolkit.
std::optional<Problem> driver_mismatch(const Toolkit& toolkit, const Machine& machine);

/// The candidates to consider: the order if there is one, else all, by closeness to the runtime in
/// use and then as found. Throws if two orders conflict.
std::vector<const Candidate<Toolkit>*> ranked_toolkits(const Machine& machine);

}  // namespace cudaop::core
