#pragma once

#include "command/command.hpp"

namespace cudaop::core {

/// A compile in the form in which it is started.
struct Invocation {
  Compile compile;
  /// ccache or the like, with its arguments.
  Strings launcher;
  /// Where it runs; empty for the working folder.
  Path folder;
};

/// What the file system says about running a compile from its source's folder.
struct Relocation {
  /// No link lies on the way to the source, and no option names a file from the working folder.
  bool possible = false;
  /// An empty CUDA source at a path that is the same for every checkout, if there is one.
  Path empty_source;
};

/// With a launcher, runs it from the source's folder and names the include folders from there, so
/// that two checkouts give the launcher the same command.
Invocation plan_invocation(const Compile& compile, const Strings& launcher,
                           const Relocation& relocation);

Strings render(const Invocation& invocation);

}  // namespace cudaop::core
