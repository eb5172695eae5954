#pragma once

#include "command/command.hpp"

namespace cudaop::core {

/// Keeps the source's folder and the -I folders out of the output, so that a moved checkout gives
/// the same. `foreign` are the folders of the framework and the toolkit, which are hidden too. A
/// compile for a debugger or profiler is left as it is, since they need the real paths.
void make_movable(Compile& compile, const Paths& foreign);

/// The option that takes `folder` off the front of __FILE__.
Option hide_folder(const Path& folder);

}  // namespace cudaop::core
