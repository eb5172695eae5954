#pragma once

#include <nlohmann/json_fwd.hpp>

#include "inspect/elf.hpp"
#include "model/machine.hpp"

// The tool's answers to loaders.

namespace cudaop::core {

/// What a loader needs to open the op: the keys that docs/reference/formats.md lists for `build`.
nlohmann::json library_answer(const ElfFile& library, const Recipe& recipe);

nlohmann::json device_json(const Gpu& gpu);

/// Prints JSON, or for the C++ loaders the format "fields": a key and a value for each leaf, each
/// ended by a null character, with keys such as "devices/0/name".
void print_answer(const nlohmann::json& answer, const std::string& format);

}  // namespace cudaop::core
