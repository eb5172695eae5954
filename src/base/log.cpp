#include "base/log.hpp"

#include <cstdio>

namespace cudaop::core::log {
namespace {
bool verbose_mode = false;
}

void set_verbose(bool verbose) { verbose_mode = verbose; }

void warning(const std::string& message) { relay("cudaop: warning: " + message + "\n"); }

void note(const std::string& message) { relay("cudaop: " + message + "\n"); }

void detail(const std::string& message) {
  if (verbose_mode) note(message);
}

void relay(const std::string& output) { std::fwrite(output.data(), 1, output.size(), stderr); }

}  // namespace cudaop::core::log
