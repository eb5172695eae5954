#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "base/path.hpp"

namespace cudaop::core {

/// The name that a source's private symbols get. One of nvcc's front ends writes it into a file,
/// and the others read that; each does so only after it has parsed the source. So they can run side
/// by side, if those that come too early wait. They do so in opening a link to a named pipe, which
/// nobody ever opens for writing. Once the link leads to the id, a stop and a continue signal make
/// the kernel start that call anew. A reader thus gets the whole id or none.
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
  /// The path for the readers; empty if none can be made.
  Path offer();
  /// Whether a reader would wait for a writer that does not run.
  bool is_out_of_reach() const;

 private:
  enum class Writer { waits, runs, ended };
  void look();
  Path link() const { return file_.string() + ".link"; }

  Path file_;
  Writer writer_ = Writer::waits;
  std::optional<std::string> value_;
  bool is_offered_ = false;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace cudaop::core
