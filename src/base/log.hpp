#pragma once

#include <string>

/// Messages on standard error. Each call is written whole, also from several threads.
namespace cudaop::core::log {

void set_verbose(bool verbose);

void warning(const std::string& message);
void note(const std::string& message);
/// A note that appears only in verbose mode.
void detail(const std::string& message);
/// Another program's output, unchanged.
void relay(const std::string& output);

}  // namespace cudaop::core::log
