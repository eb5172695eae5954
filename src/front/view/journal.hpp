#pragma once

#include "base/context.hpp"
#include "model/view.hpp"

// pip hides what compilers print, and a build runs many. So a view's compilers tell the user
// through `cudaop run`, or without that on the terminal, and each thing once.

namespace cudaop::core {

enum class Event { compiled, hit, note, cause };

/// The text of the first two is the compiler's name. Never fails.
void tell(Event event, const std::string& text, const View& view, const Context& context);

struct Journal {
  std::size_t compiled = 0;
  std::size_t hits = 0;
  /// Whether any of them was nvcc's.
  bool with_cuda = false;
  Strings notes;
  /// Of the last failure that has a known one.
  std::string cause;
};

Journal read_journal(const Path& file);

}  // namespace cudaop::core
