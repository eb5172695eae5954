#pragma once

#include <optional>

#include "base/process.hpp"
#include "model/machine.hpp"

namespace cudaop::core {

enum class Stage { compile, link };

/// Someone who installs a package cannot change how it is built.
enum class Audience { author, installer };

/// One line that names the cause of a compiler's or linker's failure, if it is a known one.
std::optional<std::string> diagnose(const Outcome& outcome, Stage stage,
                                    Audience audience = Audience::author,
                                    const Toolkit* toolkit = nullptr);

/// Does nothing after a success. Else shows the tool's output, and throws an Error that names the
/// cause if it is known.
void throw_if_failed(const Outcome& outcome, Stage stage, const Path& program,
                     const std::string& label, const Toolkit* toolkit = nullptr);

}  // namespace cudaop::core
