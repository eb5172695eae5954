#pragma once

#include "toolchain/resolve.hpp"

namespace cudaop::core {

/// What a build wants beside nvcc and a host compiler.
struct Extras {
  bool python_headers = false;
  /// As "ninja".
  Strings programs = {};
  /// What builds take for granted, but torch's wheels lack: cuRAND, the profiler's header and the
  /// driver's stub.
  bool usual_components = false;
};

/// Downloads what this machine lacks for the request, and selects.
Selection complete_toolchain(const Request& request, const Extras& extras, const Context& context);

/// `cudaop fetch`. Returns the toolchain, unless only parts were named.
std::optional<Selection> fetch_for(const ToolchainOptions& options, const Strings& names,
                                   const Context& context);

}  // namespace cudaop::core
