#pragma once

#include <cstdint>
#include <limits>

#include "base/files.hpp"

// What the machine and the process's control groups allow. Pure: `read` gives the files of /proc
// and /sys.

namespace cudaop::core {

/// The number after `name` at the start of a line.
std::optional<std::int64_t> field_in(const std::string& text, const std::string& name);

struct Memory {
  std::int64_t free = std::numeric_limits<std::int64_t>::max();
  std::int64_t total = std::numeric_limits<std::int64_t>::max();
  /// The control group with the lowest limit; empty if the machine's is lower.
  Path group = {};
};

Memory available_memory(const ReadFile& read);

// These narrow a limit of the process to that of its groups.
std::int64_t available_cores(std::int64_t cores, const ReadFile& read);
std::int64_t available_processes(std::int64_t processes, const ReadFile& read);

}  // namespace cudaop::core
