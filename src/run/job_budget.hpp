#pragma once

#include <cstdint>

#include "base/files.hpp"
#include "command/command.hpp"

// How many compilers can run at once. Pure.

namespace cudaop::core {

/// What this process may use.
struct Resources {
  std::int64_t cores = 1;
  /// In bytes.
  std::int64_t memory = 0;
};

/// Narrows `cores` and the free memory to what the process's control groups allow. `read` gives the
/// files of /proc and /sys.
Resources available_resources(std::int64_t cores, const ReadFile& read);

/// What one compiler is expected to need.
std::int64_t bytes_to_compile(const Compile& compile);
constexpr std::int64_t bytes_to_link = std::int64_t{1} << 30;

/// How many such jobs fit; never fewer than one.
std::size_t jobs_within(const Resources& resources, std::int64_t bytes_a_job);

/// How many of `cores` no other process is running on, by the text of /proc/loadavg.
std::size_t idle_cores(std::int64_t cores, std::string_view load_average);

}  // namespace cudaop::core
