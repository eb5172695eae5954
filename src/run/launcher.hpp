#pragma once

#include "command/step.hpp"

namespace cudaop::core {

/// A compile in the form in which two checkouts give a launcher, such as ccache, the same command:
/// run from the source's folder, with the include folders named from there.
struct SharedCompile {
  Step step;
  Path folder;

  /// The files that it read, by their whole paths, through each folder that could have led to them.
  Paths whole_paths(const Paths& read, const Step& original) const;
};

/// Nothing if the compile depends on where it runs. `named_files` are those in its options.
std::optional<SharedCompile> shared_compile(const Step& step, const Strings& launcher,
                                            const Paths& named_files);

}  // namespace cudaop::core
