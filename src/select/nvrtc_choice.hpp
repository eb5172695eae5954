#pragma once

#include "model/machine.hpp"

namespace cudaop::core {

/// Why this NVRTC cannot serve the driver's GPUs; empty if it can.
std::string nvrtc_objection(const Candidate<Toolkit>& candidate, const Driver& driver);

/// The first without an objection. Throws an Error that lists the others if there is none.
Toolkit select_nvrtc(const std::vector<Candidate<Toolkit>>& candidates, const Driver& driver);

}  // namespace cudaop::core
