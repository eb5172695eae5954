#pragma once

#include "run/execute.hpp"

// Finding out which files a compiler or linker has read.

namespace cudaop::core {

/// The options that make a compile list what it reads, into files in `scratch`. A depfile that the
/// build did not ask for would change the order of nvcc's passes, and so of its messages. So nvcc
/// gets none here.
Strings listing_options(const Compile& compile, const Execution& how);

/// Completes `executed.read` after a compile that ran with those options.
void find_read_files(Executed& executed, const Compile& compile, const Path& scratch,
                     const Context& context);

/// Files that options name, such as a version script, which no tool lists as read.
Paths existing_named_files(const Options& options);

/// Adds those files. One that has changed since the stamps from `before` the run is an output.
void add_named_files(Executed& executed, const Options& options, const Stamps& before);

}  // namespace cudaop::core
