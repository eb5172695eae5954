#pragma once

#include "base/context.hpp"
#include "plan/invocation.hpp"
#include "run/executed.hpp"

namespace cudaop::core {

/// The form in which a planned compile starts under `launcher`, which may be empty.
Invocation invocation_of(const Compile& compile, const Strings& launcher);

// These run a planned command with its temporary files in `scratch`, and leave its result at
// `output`. A failure of the tool is returned, not thrown. `cache`, which may be null, keeps passes
// and costs.

Executed execute(const Compile& compile, const Strings& launcher, const Path& scratch,
                 const Path& output, const Cache* cache, const Context& context);
Executed execute(const Link& link, const Path& scratch, const Path& output, const Cache* cache,
                 const Context& context);

}  // namespace cudaop::core
