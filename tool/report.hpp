#pragma once

#include <nlohmann/json_fwd.hpp>

#include "model/recipe.hpp"
#include "model/toolchain.hpp"

// A selection in each form that the probe prints.

namespace cudaop::core {

/// A few lines for people: each choice and its reason.
Strings summary_lines(const Selection& selection, const Driver& driver);

nlohmann::json probe_json(const Selection& selection, const Driver& driver);

/// A native file for Meson's own CUDA language.
std::string probe_meson(const Selection& selection);

/// set() commands. `toolchain_file` is where the toolchain was saved, if it was.
std::string probe_cmake(const Selection& selection, const Driver& driver, const Recipe& recipe,
                        const Path& toolchain_file);

}  // namespace cudaop::core
