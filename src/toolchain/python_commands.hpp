#pragma once

#include "base/context.hpp"
#include "base/json.hpp"

// Driving pip, wheels and conda's packages is left to Python's libraries. The commands are listed
// in `src/python/cudaop/_commands/__main__.py`, and each takes its order as a JSON object.

namespace cudaop::core {

/// Runs one on our own streams. Returns its answer, or throws its error.
Json run_python_command(const Path& python, const std::string& name, Json order,
                        const Context& context, const std::function<void()>& while_running = {});

}  // namespace cudaop::core
