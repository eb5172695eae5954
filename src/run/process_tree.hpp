#pragma once

#include <cstdint>
#include <set>

namespace cudaop::core {

/// A running process and all that descend from it.
class ProcessTree {
 public:
  /// Returns the bytes that they hold now.
  std::int64_t measure(int root);
  /// The most that was seen.
  std::int64_t peak() const { return peak_; }

  /// As the kernel would for want of memory. Those above it then clean up and fail.
  void kill_largest() const;

 private:
  void find_members(int root);

  std::set<int> members_;
  std::set<int> strangers_;
  int largest_ = 0;
  std::int64_t peak_ = 0;
};

}  // namespace cudaop::core
