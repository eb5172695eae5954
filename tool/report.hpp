#pragma once

#include <nlohmann/json_fwd.hpp>

#include "front/meson/meson.hpp"

// A selection in each form that the probe prints.

namespace cudaop::core {

/// A few lines for people: each choice and its reason.
Strings summary_lines(const Selection& selection, const Driver& driver);

nlohmann::json probe_json(const Selection& selection, const Driver& driver);

/// A native file for Meson's own CUDA language.
std::string probe_meson(const Toolchain& toolchain, const MesonSetUp& set_up);

}  // namespace cudaop::core
