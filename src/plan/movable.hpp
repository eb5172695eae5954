#pragma once

#include "command/command_line.hpp"
#include "command/edit.hpp"

// All that is done to a compile so that the same result serves a project in another folder.

namespace cudaop::core {

/// Keeps the source's folder and the -I folders out of the output, so that a moved checkout gives
/// the same. `foreign` are the folders of the framework and the toolkit, which are hidden too. A
/// compile for a debugger or profiler is left as it is, since they need the real paths.
void make_movable(Compile& compile, const Paths& foreign);

/// Whether the user's own -ffile-prefix-map or its like may apply to files in these folders.
bool maps_paths_in(const Compile& compile, const Paths& folders);

/// Names the source and the folders of a movable compile from `home`, in which it is to run.
void name_folders_from(const Path& home, Compile& compile);

// A build that is not an op's keeps its __FILE__, so its paths are made relative and not hidden.

/// Names the files below `package` from the working folder, `here`.
Edit<CommandLine> name_from_working_folder(const Path& package, const Path& here);
Edit<Compile> let_relative_paths_move();

}  // namespace cudaop::core
