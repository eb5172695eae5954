#pragma once

#include "command/command_line.hpp"
#include "command/edit.hpp"
#include "model/toolchain.hpp"

// All that is done to a compile so that the same result serves a project or a toolchain in another
// folder.

namespace cudaop::core {

/// The folders that hold the toolchain and nothing else, in the same order wherever it is
/// installed.
Paths install_folders_of(const Toolchain& toolchain);

/// Keeps the source's folder, the -I folders and the `installed` ones out of the output, so that a
/// moved checkout gives the same. A compile for a debugger or profiler is left as it is, since they
/// need the real paths.
void make_movable(Compile& compile, const Paths& installed);

/// Whether the user's own -ffile-prefix-map or its like may apply to files in these folders.
bool maps_paths_in(const Compile& compile, const Paths& folders);

/// Names the source and the folders of a movable compile from `home`, in which it is to run.
void name_folders_from(const Path& home, Compile& compile);

// A build that is not an op's keeps its __FILE__, so its paths are made relative and not hidden.

/// Names the files below `package` from the working folder, `here`.
Edit<CommandLine> name_from_working_folder(const Path& package, const Path& here);
Edit<Compile> let_relative_paths_move();

/// Takes the `installed` folders off the front of __FILE__. In debug information, each becomes its
/// `placeholder_for`, which the caller must overwrite in the object.
Edit<Compile> hide_install_folders(const Paths& installed);
/// A name that is as long as any folder that is hidden.
std::string placeholder_for(std::size_t install_folder);

}  // namespace cudaop::core
