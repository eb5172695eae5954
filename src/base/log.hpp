#pragma once

#include <string>

namespace cudaop::core {

/// Messages on standard error. Each is written whole, also from several threads.
class Log {
 public:
  /// `silent` is for standing in for a compiler, whose messages must be the only ones.
  enum class Level { silent, normal, verbose };
  Level level = Level::normal;

  void warning(const std::string& message) const { note("warning: " + message); }
  void note(const std::string& message) const;
  /// A note that appears only in verbose mode.
  void detail(const std::string& message) const;
  /// Another program's output, unchanged and at every level.
  static void relay(const std::string& output);
};

}  // namespace cudaop::core
