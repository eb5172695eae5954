#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "base/path.hpp"

namespace cudaop::core {

/// The name that a source's private symbols get. One of nvcc's front ends writes it into a file,
/// and the others read that; each does so only after it has parsed the source. So they can run side
/// by side, if those that come too early wait at a named pipe.
class ModuleId {
 public:
  explicit ModuleId(Path file) : file_(std::move(file)) {}

  // For the writer.
  void writer_runs(bool running);
  void look_for_it();
  void writer_has_ended();
  /// False if a second run of the writer came to another id than the readers were given.
  bool is_consistent() const;

  /// Nothing while it is not known.
  std::optional<std::string> value() const;
  /// Waits until it is known, or with `early` only until the writer runs. False if it never will
  /// be.
  bool await(bool early);
  /// A new path from which one reader gets it as soon as it is known; empty if none can be made.
  Path offer();
  /// To be called while a reader runs. False if it would wait for a writer that does not.
  bool attend();

 private:
  enum class Writer { waits, runs, ended };
  void look();
  void feed();

  Path file_;
  Writer writer_ = Writer::waits;
  std::optional<std::string> value_;
  Paths unfed_;
  std::size_t offers_ = 0;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace cudaop::core
