#pragma once

#include "cache/costs.hpp"

namespace cudaop::core {

struct Statistics {
  /// By what happened, and then by its reason, which is empty for a hit.
  std::map<std::string, std::map<std::string, std::int64_t>> counts;
  std::int64_t saved_milliseconds = 0;
  /// The ten slowest and the ten largest compiles, by file name.
  std::map<std::string, Cost> heaviest;

  std::int64_t count(const std::string& what) const;
  /// The first ten by that member.
  std::vector<std::pair<std::string, Cost>> ranked(std::int64_t Cost::*by) const;
};

/// What is counted.
namespace counted {
constexpr const char* hit = "hit";
constexpr const char* miss = "miss";
constexpr const char* uncached = "uncached";
constexpr const char* pass_hit = "pass hit";
constexpr const char* pass_miss = "pass miss";
constexpr const char* trimmed = "trimmed";
constexpr const char* untrimmed = "untrimmed";
}  // namespace counted

// These never fail, and do nothing without a cache.
void count_hit(const Cache* cache, const char* what, const Entry& entry);
void count_run(const Cache* cache, const char* what, const std::string& reason,
               const std::string& label = {}, const Cost& cost = {});

Statistics read_statistics(const Cache& cache);
void reset_statistics(const Cache& cache);

}  // namespace cudaop::core
