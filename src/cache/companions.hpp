#pragma once

#include "base/process.hpp"
#include "cache/cache.hpp"

namespace cudaop::core {

/// Puts a tool's messages, and the `files` that it left beside its output, into the entry that is
/// being made.
void keep_companions(const Workspace& workspace, const Outcome& outcome, const Paths& files);

/// Copies those files back, to the paths that they have this time.
void restore_companions(const Entry& entry, const Paths& files);

/// The successful outcome that the entry was made with.
Outcome stored_outcome(const Entry& entry);

}  // namespace cudaop::core
