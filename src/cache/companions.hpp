#pragma once

#include "base/process.hpp"
#include "cache/cache.hpp"

// Install folders are stored by their numbers. A step that has any leaves no file but its depfile.

namespace cudaop::core {

/// Puts a tool's messages, and the `files` that it left beside its output, into the entry that is
/// being made.
void keep_companions(const Workspace& workspace, const Outcome& outcome, const Paths& files,
                     const InstallFolders& installed = {});

/// Copies those files back, to the paths that they have this time.
void restore_companions(const Entry& entry, const Paths& files, const InstallFolders& installed);

/// The successful outcome that the entry was made with.
Outcome stored_outcome(const Entry& entry, const InstallFolders& installed = {});

}  // namespace cudaop::core
