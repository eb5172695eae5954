#pragma once

#include "base/context.hpp"
#include "model/view.hpp"

// pip hides what compilers print, and a build runs many. So a view's compilers tell the user
// through `cudaop run`, or without that on the terminal, and each thing once.

namespace cudaop::core {

enum class Event { compiled, hit, note, cause };

/// Never fails.
void tell(Event event, const std::string& text, const View& view, const Context& context);

struct Journal {
  std::size_t compiled = 0;
  std::size_t hits = 0;
  Strings notes;
  /// Of the last failure that has a known one.
  std::string cause;
};

Journal read_journal(const Path& file);

}  // namespace cudaop::core
