#pragma once

#include "plan/given.hpp"
#include "plan/usage.hpp"

// What the compiles of CUDA sources share with those of C and C++.

namespace cudaop::core {

/// gcc's "unique" symbols are shared by every library in a process, so an op that was edited and
/// loaded again would keep the static data of its inline functions from the first load.
void avoid_unique_symbols(Options& options, const HostCompiler& compiler);

/// CMake's meanings, so that a build type is the same on every path.
Strings build_type_options(const Recipe& recipe);

/// The include folders, less the `implicit` ones, and the definitions.
Options preprocessor_options(Tool tool, const Recipe& recipe, const CompileUsage& usage,
                             const Paths& implicit);

/// Where the object and the list of headers go is not the options' to say.
void drop_placement(Options& user, Tool tool, Strings& warnings);

Compile new_compile(Tool tool, const Path& compiler, const Unit& unit, Language language);
bool needs_lasting_output(const Options& options);
Paths foreign_headers(const Toolchain& toolchain);

Compile plan_cuda_compile(const Recipe& recipe, const Toolchain& toolchain, const Unit& unit,
                          Strings& warnings);

/// The toolchain's folders, whose paths an op is not to hold.
Paths folders_to_hide(const Toolchain& toolchain);

}  // namespace cudaop::core
