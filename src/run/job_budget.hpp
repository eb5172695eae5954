#pragma once

#include <functional>

#include "command/command.hpp"
#include "run/resources.hpp"

// Which compiler may start, and which must stop. Pure.

namespace cudaop::core {

/// A compiler that waits or runs. Times are milliseconds since boot.
struct Claim {
  std::uint64_t id = 0;
  /// When it would have had to start to end as it arrived, so the longest come first, but no job
  /// waits for ever.
  std::int64_t rank = 0;
  /// It starts only while fewer jobs than this are running.
  std::int64_t limit = 0;
  std::int64_t expected_bytes = 0;
  std::int64_t used_bytes = 0;
  /// 0 while it waits.
  std::int64_t started = 0;
  std::int64_t last_seen = 0;
  std::int64_t process = 0;
  /// MAX_JOBS, or the cores. Jobs of a build with a higher one do not count towards `limit`, since
  /// they would never leave room.
  std::int64_t setting = 0;
  /// The expectation is no measurement.
  bool guessed = false;
  bool alone = false;
};

/// All of one user's jobs that share some memory.
struct Budget {
  std::vector<Claim> claims;
  /// Once memory has run out, what the largest job took: the least that is guessed for any other.
  std::int64_t least_guess = 0;
  std::int64_t last_stop = 0;
};

/// Asked only where the answer matters.
using AskMemory = std::function<Memory()>;

bool may_start(const Budget& budget, std::uint64_t id, const AskMemory& ask);

/// Whether memory is about to run out, and this job has the least work to lose.
bool must_stop(const Budget& budget, std::uint64_t id, std::int64_t now, const AskMemory& ask);

constexpr std::int64_t small_job_bytes = std::int64_t{128} << 20;
constexpr std::int64_t usual_job_bytes = std::int64_t{1} << 30;
/// For a file that was never measured.
std::int64_t bytes_to_compile(const Compile& compile);

}  // namespace cudaop::core
