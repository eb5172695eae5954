#pragma once

#include "base/context.hpp"
#include "model/view.hpp"

// pip hides what compilers print, and a build runs many. So a view's compilers tell the user
// through `cudaop run`, or without that on the terminal, and each thing once.
#include "command/command_line.hpp"

namespace cudaop::core {

/// `uncounted`: a link, or a check of the compiler.
/// `arrived`, `started`, `ended`: a compile is asked for, gets its turn, and is over.
/// `ended_badly`: it has also failed. This one has the source's whole path.
/// `bypassed`: an nvcc that is not the view's has called the view's host compiler.
enum class Event {
  compiled,
  hit,
  uncounted,
  failed,
  bypassed,
  note,
  cause,
  arrived,
  started,
  ended,
  ended_badly
};

// These never fail.
void count_in_journal(Event event, const CommandLine& line, const Context& context);
/// For a note, a cause, or the name of a source to be compiled.
void tell(Event event, const std::string& text, const View& view, const Context& context);

/// For an error of CudaOp's own within a build, which `cudaop run` then repeats at its end.
void tell_of_error(const std::string& text, const Context& context);

struct Journal {
  std::size_t compiled = 0;
  std::size_t hits = 0;
  /// Whether any command was nvcc's, also a link or one that failed.
  bool with_cuda = false;
  bool bypassed = false;
  Strings notes;
  /// Of the last failure that has a known one.
  std::string cause;
  /// The compiles that were asked for and are not over, and the sources of those that run.
  int unfinished = 0;
  Strings running;
  Paths failed_sources;

  std::string counts() const {
    return "files compiled: " + std::to_string(compiled) +
           ", from the cache: " + std::to_string(hits);
  }
};

Journal read_journal(const Path& file);

}  // namespace cudaop::core
