#pragma once

#include "base/context.hpp"
#include "plan/plan.hpp"

// Finds out what the planner must know about an op's files, which it does not read itself.

namespace cudaop::core {

/// A source of CudaOp's own, which is compiled beside those of portable ops.
Path portable_core();

/// Throws for a source in UTF-16, of which compilers say a hundred other things.
void check_encoding(const Path& source);

/// Whether a CUDA source has a CPU side, and so is compiled as C++ in a build without CUDA: it has
/// one if it tests CUDAOP_WITH_CUDA or __CUDACC__. Others are left out.
bool has_cpu_side(const Path& source);

/// Puts the options of response files and options files in their place, and returns those files.
Paths read_files_of_options(Recipe& recipe);

/// Replaces each source that supports none of the op's targets with a definition that tells the
/// others. Returns what to say of them.
Strings leave_out_unsupported(Recipe& recipe, const Toolchain& toolchain);

/// The compiles of an op, after saying what had to be adjusted.
std::vector<Compile> plan_sources(Recipe recipe, const Toolchain& toolchain,
                                  const Context& context);

/// Nothing unless the op is separable. `objects` are those of `compiles`.
std::optional<Link> plan_op_device_link(const Recipe& recipe, const Toolchain& toolchain,
                                        const std::vector<Compile>& compiles, const Paths& objects);

Link plan_op_link(const Recipe& recipe, const Toolchain& toolchain, const Paths& objects);

}  // namespace cudaop::core
