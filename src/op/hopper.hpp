#pragma once

#include "base/log.hpp"
#include "command/edit.hpp"
#include "model/toolchain.hpp"
#include "plan/plan.hpp"

// Hopper's own instructions exist only in the architecture 9.0a, whose machine code runs on the
// same GPUs as that of 9.0. So a source that uses them gets 9.0a, unless somebody has asked
// for 9.0.

namespace cudaop::core {

constexpr Arch hopper{90, 'a'};

enum class HopperCode {
  none,
  /// Under a macro that only 9.0a defines, so the source compiles for other targets too.
  optional,
  required,
};

/// As far as the text shows of the source, and of the headers that lie beside it or in `folders`.
HopperCode hopper_code_in(const Path& source, const Paths& folders);

/// Whether the targets have machine code for plain 9.0, and nvcc could make 9.0a of that.
bool could_be_hopper(const Targets& targets, const Nvcc& nvcc);

/// For a source that stays at 9.0.
void warn_of_skipped_code(const Path& source, HopperCode code, const Log& log);

/// The edit for a planned compile of an op's CUDA source. It does nothing to most.
Edit<Compile> build_for_hopper(const Compile& compile, const Unit& unit, const Cuda& cuda,
                               const Log& log);

}  // namespace cudaop::core
