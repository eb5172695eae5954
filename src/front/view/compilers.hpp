#pragma once

#include "base/context.hpp"
#include "model/view.hpp"

namespace cudaop::core {

/// Does what one of a view's compilers is asked to. `words` start with that compiler's name. For
/// anything but a compile or a link, this process becomes the real compiler.
Outcome serve_view_command(const View& view, const Strings& words, Context context);

}  // namespace cudaop::core
