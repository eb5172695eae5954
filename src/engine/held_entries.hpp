#pragma once

#include <mutex>

#include "cache/cache.hpp"

namespace cudaop::core {

/// Hard links to the entries that a build has yet to link or copy, so that pruning and `cache
/// clear` cannot take them away. Safe for several threads.
class HeldEntries {
 public:
  explicit HeldEntries(const Cache& cache) : cache_(cache) {}

  /// From now on entries are held, those added so far included. A run that only finds what it wants
  /// need not write anything.
  void start();
  /// False if it is gone already.
  bool add(const Entry& entry);

  /// The entry with this output, in the place where it is safe; nothing if it was not added.
  std::optional<Entry> find(const Path& output) const;
  /// Whether one was removed before it could be held.
  bool has_lost_one() const;

 private:
  void hold(Entry& entry);

  const Cache& cache_;
  bool started_ = false;
  std::optional<Workspace> workspace_;
  std::map<Path, Entry> entries_;
  mutable std::mutex mutex_;
};

}  // namespace cudaop::core
