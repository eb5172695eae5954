#pragma once

#include "command/command.hpp"
#include "command/parse_options.hpp"
#include "model/configured_op.hpp"

// Recipe and toolchain in, commands out. Pure: paths in the recipe must be absolute.

namespace cudaop::core {

/// One source of an op, with what was found out about it.
struct Unit {
  Path path;
  /// Empty unless it has its own.
  Targets targets = {};
  /// The same wherever the source lies, and different for any two of one library. nvcc names
  /// private symbols after it.
  std::string seed = {};
  /// Where the object goes if options leave other files beside it.
  Path lasting_output = {};
};

/// The recipe as it holds for one source that has options of its own.
Recipe with_options_of(const Source& source, Recipe recipe, const Toolchain& toolchain);

/// Compiles one source. Without CUDA in the toolchain, a CUDA source is compiled as C++.
/// What had to be adjusted is added to `warnings`.
Compile plan_compile(const Recipe& recipe, const Toolchain& toolchain, const Unit& unit,
                     Strings& warnings);

/// The toolchain's targets, and those that the op's options name.
Targets op_targets(const Recipe& recipe, const Cuda& cuda);

/// Whether the op's device code is linked, because the recipe or one of its options says so.
bool is_separable(const Recipe& recipe, const Toolchain& toolchain);

/// Links the device code of separably compiled objects and archives into one more object.
Link plan_device_link(const Recipe& recipe, const Toolchain& toolchain, const Paths& objects);

/// `own_libraries` are the names that the op's own -L folders hold, which beat the toolkit's.
Link plan_link(const Recipe& recipe, const Toolchain& toolchain, const Paths& objects,
               const Strings& own_libraries = {});

/// clang leaves a sanitizer's runtime to the program, so a library that uses one must be allowed
/// undefined symbols.
bool must_leave_symbols_open(const Options& link_options);

/// The compile that decides whether an nvcc works with a host compiler, and the text of its source.
Compile plan_trial(const Toolchain& toolchain, const Path& source, const Path& output);
extern const char* const trial_source;

}  // namespace cudaop::core
