#pragma once

#include "base/context.hpp"
#include "model/view.hpp"

// The toolkit, --arch and CUDAOP_FAST_COMPILE change what a view's compilers make, but not the
// command lines that the build knows. So each output is noted with the choice that it was made
// with.

namespace cudaop::core {

/// `by_configure` is a file on whose change CMake configures again.
enum class Made { by_host_compiler, by_nvcc, by_link, by_configure };

// Noting never fails.

/// `cuda_source` is a CUDA source that it was made from, if any.
void note_output(const Path& output, Made how, const View& view, const Environment& environment,
                 const Path& cuda_source = {});
/// The same for what another front has made, if it was started within a view.
void note_output(const Path& output, Made how, const Context& context);

/// Makes the outputs of other choices look older than their sources. Linked files and sources are
/// touched only within the `folders` of this build.
void outdate_other_choices(const View& view, const Environment& environment, const Paths& folders);

/// Notes that a shell has these variables, and so may build at any time with no `cudaop run`.
void note_shell(const View& view, const Environment& environment);
bool has_shell_with_other_choice(const View& view, const Environment& environment);

}  // namespace cudaop::core
