#pragma once

#include "model/machine.hpp"
#include "model/request.hpp"
#include "select/problem.hpp"

namespace cudaop::core {

struct ArchChoice {
  Targets targets;
  std::string reason;
  Strings warnings;
  /// It is the portable list, for want of a GPU.
  bool portable = false;
  /// A visible GPU is too old for this nvcc, so another toolkit may be better.
  bool leaves_out_gpu = false;
  /// Set if this nvcc cannot serve the request at all.
  std::optional<Problem> problem;
};

/// Throws if an order cannot be read or two of them conflict, whatever the toolkit.
void check_architecture_orders(const Settings& orders);

/// Whether the request leaves the list to the visible GPUs.
bool follows_gpus(const Request& request);

/// Whether an order names the targets, and does not leave them to the visible GPUs.
bool orders_targets(const Request& request);

/// The compute capabilities that the request lists, or else those of the visible GPUs.
std::vector<Arch> gpus_to_serve(const Request& request, const Driver& driver);

ArchChoice select_architectures(const Request& request, const Toolkit& toolkit,
                                const Machine& machine);

/// The targets of a source that has its own or supports only some of `op_targets`; empty for any
/// other. No value if it supports none of them.
std::optional<Targets> select_source_targets(const Source& source, const Targets& op_targets,
                                             const Toolkit& toolkit, Strings& warnings);

/// The one target that NVRTC is to compile for: what serves the machine's first GPU best. Throws if
/// nothing can.
Target select_kernel_target(const Request& request, const Toolkit& nvrtc, const Machine& machine,
                            Strings& warnings);

/// The highest compute capability that this nvcc compiles for.
Arch ceiling_of(const Nvcc& nvcc);

}  // namespace cudaop::core
