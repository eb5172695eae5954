#pragma once

#include "base/context.hpp"
#include "base/files.hpp"
#include "base/version.hpp"
#include "command/command.hpp"
#include "command/edit.hpp"

namespace cudaop::core {

/// The level of CUDAOP_FAST_COMPILE; empty if it is off. Throws if it names none.
std::string fast_compile_level(const Environment& environment);

/// For where its results may reach other people.
void warn_of_fast_compile(const Context& context);

/// Adds the options with which this version of nvcc trades the kernels' speed for its own.
Edit<Compile> fast_compile(const Version& nvcc, const Context& context);

/// A prerequisite that does not exist, so that a build tool never takes its target as up to date.
inline Path never_there() { return own_prefix() / "settings-of-the-environment"; }

}  // namespace cudaop::core
