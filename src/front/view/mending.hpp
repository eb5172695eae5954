#pragma once

#include "engine/engine.hpp"
#include "front/mends.hpp"
#include "model/view.hpp"

namespace cudaop::core {

/// Does the compile of one `source`. While it fails in a way that a mend is for, it is tried again
/// with that mend. The messages are those of the last try.
Done compile_with_mends(const CommandLine& line, const Path& source, const View& view,
                        const Context& context);

}  // namespace cudaop::core
