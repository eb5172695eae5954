#pragma once

#include <mutex>

#include "cache/cache.hpp"

namespace cudaop::core {

struct Cost {
  std::int64_t milliseconds = 0;
  /// The most memory that was in use at once.
  std::int64_t bytes = 0;

  /// Of two pieces of one compile.
  void add(const Cost& other) {
    milliseconds += other.milliseconds;
    bytes = std::max(bytes, other.bytes);
  }
};

/// What each pass over a file cost the last time. Only scheduling depends on it, so a file is known
/// by its name and its folder's, which stay the same in a new checkout. Safe for several threads.
class CostHistory {
 public:
  /// With no cache, nothing is remembered.
  CostHistory(const Path& file, const Cache* cache);

  std::optional<Cost> of(const std::string& pass) const;
  /// Of all passes; none if the file is new.
  std::optional<Cost> total() const;
  /// Best effort.
  void remember(const std::string& pass, const Cost& cost);

 private:
  Path file_;
  std::map<std::string, Cost> costs_;
  mutable std::mutex mutex_;
};

}  // namespace cudaop::core
