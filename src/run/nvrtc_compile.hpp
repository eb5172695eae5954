#pragma once

#include "base/context.hpp"
#include "command/command.hpp"
#include "run/execute.hpp"

namespace cudaop::core {

/// Compiles in this process, which should be a child made for that. Returns NVRTC's log, or throws
/// it. The output is a file that the driver loads as it is, with its PTX and a `KernelSignature`
/// after its end.
std::string run_nvrtc(const KernelCompile& kernel, const Path& output);

/// Shows the log of a child that failed, and throws an Error that names the cause if it is known.
void throw_if_failed(const Outcome& outcome, const KernelCompile& kernel);

/// NVRTC does not say which headers it read, so this lists all that it could have.
void guess_read_files(Executed& executed, const KernelCompile& kernel);

std::string read_ptx(const Path& image);

struct KernelSignature {
  std::string symbol;
  /// The types, as C++ spells them: "float const*".
  Strings parameters;
};

KernelSignature read_kernel_signature(const Path& image);

}  // namespace cudaop::core
