#pragma once

#include "help.hpp"

// The pages of the manual that come from the tool's tables. docs/tools/reference.py writes them.

namespace cudaop::core {

std::string page_of_commands(const Help& help);
std::string page_of_variables();

}  // namespace cudaop::core
