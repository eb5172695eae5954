#pragma once

#include "command/parse_options.hpp"
#include "front/launcher/launcher.hpp"
#include "model/view.hpp"

namespace cudaop::core {

/// As `stand_in`, but such that the result also serves a copy of the package in another folder, and
/// the view's toolchain where that is installed elsewhere. The package's files are named from the
/// working folder. The real paths are put into the debug information afterwards.
Done stand_in_for_any_folder(const CommandLine& line, const View& view, Edits<Compile> edits,
                             const Context& context, OnMiss on_miss = OnMiss::compile);

}  // namespace cudaop::core
