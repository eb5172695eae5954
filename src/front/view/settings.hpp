#pragma once

#include "model/view.hpp"

// Narrowing and CUDAOP_FAST_COMPILE change an object, but not the command line that the build
// knows. So each such choice has a file in the view, on which the objects made with it depend.

namespace cudaop::core {

/// The file of this environment's choice, which is made if it is missing.
Path settings_mark(const View& view, const Environment& environment);

/// Makes the objects of all other choices out of date.
void outdate_other_settings(const View& view, const Environment& environment);

}  // namespace cudaop::core
