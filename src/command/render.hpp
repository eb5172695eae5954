#pragma once

#include "command/command.hpp"

namespace cudaop::core {

/// The words of options for `reader`, in the form that `Values::text` reads back.
Strings spell(Tool reader, const Options& options);

/// The words that make `reader` act on exactly these options. Throws if nvcc cannot be made to.
Strings render(Tool reader, const Options& options);

/// The compiler and its options, without the source, the output and the depfile. Empty if those
/// cannot be told from the rest.
Strings command_without_files(const Compile& compile);

/// The whole command line. A step that was parsed keeps its own words.
Strings render(const Compile& compile);
Strings render(const Link& link);

}  // namespace cudaop::core
