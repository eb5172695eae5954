#pragma once

#include <optional>

#include "base/context.hpp"
#include "base/descriptor.hpp"

namespace cudaop::core {

/// An exclusive lock that the kernel releases when its holder dies, and that no compiler inherits.
/// Locks only save work: where the file system has none, or they hold on one node only, every
/// builder goes ahead in its own folder.
class FileLock {
 public:
  enum class State { held, busy, unsupported };

  /// Tries once.
  FileLock(Path file, const Context& context);
  /// Waits up to CUDAOP_LOCK_TIMEOUT seconds, saying after a while who holds it and for what.
  FileLock(Path file, const std::string& purpose, const Context& context);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  State state() const { return state_; }

 private:
  void attempt();

  Path path_;
  Descriptor file_;
  State state_ = State::unsupported;
};

std::string host_name();

}  // namespace cudaop::core
