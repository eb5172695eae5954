#pragma once

#include <cstdint>

#include "cache/cache.hpp"

// Removing entries. Only names of the form that CudaOp gives are touched, and never an entry whose
// library some process has loaded, or sources that a build is using.

namespace cudaop::core {

struct CacheLimits {
  std::int64_t bytes = std::int64_t{10} << 30;
  std::int64_t days = 60;
};

/// From CUDAOP_CACHE_SIZE and CUDAOP_CACHE_DAYS.
CacheLimits cache_limits(const Context& context);

/// "500M", "1.5GiB", "4096". Units count in 1024s.
std::optional<std::int64_t> parse_size(std::string_view text);

struct StoredEntry {
  Shelf shelf;
  Path folder;
  std::int64_t bytes = 0;
  /// Seconds since the epoch.
  std::int64_t last_used = 0;
};

/// The most recently used first.
std::vector<StoredEntry> list_entries(const Cache& cache);

struct Pruned {
  int removed = 0;
  int in_use = 0;
  std::int64_t bytes = 0;
};

Pruned prune(const Cache& cache, const CacheLimits& limits);
Pruned clear(const Cache& cache);

/// To be called with the folder of each new entry. It prunes once a day, and whenever a tenth of
/// the size limit was added; it spares entries so fresh that a loader may be about to open them.
void keep_within_limits(const Cache& cache, Shelf shelf, const Path& added);

}  // namespace cudaop::core
