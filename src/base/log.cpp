#include "base/log.hpp"

#include <cstdio>

namespace cudaop::core {

void Log::note(const std::string& message) const {
  if (level != Level::silent) relay("cudaop: " + message + "\n");
}

void Log::detail(const std::string& message) const {
  if (level == Level::verbose) note(message);
}

void Log::relay(const std::string& output) { std::fwrite(output.data(), 1, output.size(), stderr); }

}  // namespace cudaop::core
