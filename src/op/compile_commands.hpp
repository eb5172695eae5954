#pragma once

#include "base/context.hpp"
#include "model/toolchain.hpp"

namespace cudaop::core {

/// Gives each of the op's sources its entry in a compile_commands.json. The other entries stay.
void add_compile_commands(const Path& file, const Recipe& recipe, const Toolchain& toolchain,
                          const Context& context);

}  // namespace cudaop::core
