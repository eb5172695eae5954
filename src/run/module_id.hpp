#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "base/path.hpp"

namespace cudaop::core {

/// The name that a source's private symbols get. One of nvcc's front ends writes it into a file
/// when it has parsed the source, and the others read that. It comes from the source's first
/// external definition, or without one from the process id.
class ModuleId {
 public:
  explicit ModuleId(Path file) : file_(std::move(file)) {}

  // For the writer.
  void look_for_it();
  void writer_has_ended();
  /// False if a second run of the writer came to another id than the readers were given.
  bool is_consistent() const;

  /// Nothing while it is not known.
  std::optional<std::string> value() const;
  /// Waits until it is known. False if it never will be.
  bool await();
  /// Holds it once it is known, and never changes.
  Path file_for_readers() const { return file_.string() + ".known"; }
  /// Whether a front end that works out an id of its own in `file` will not come to this one.
  bool rules_out(const Path& file) const;

 private:
  Path file_;
  bool ended_ = false;
  std::optional<std::string> value_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace cudaop::core
