#pragma once

#include "base/environment.hpp"
#include "command/command.hpp"
#include "command/parse_options.hpp"

namespace cudaop::core {

/// Somebody else's command line. It is parsed once, and edits then change its arguments. Those
/// that no edit has touched keep their own words.
struct CommandLine {
  Tool tool = Tool::host;
  /// What stands before the compiler, such as ccache.
  Strings launcher;
  Path program;
  std::vector<Argument> arguments;
  /// From NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS.
  Options prepended;
  Options appended;
  /// The command as it came, and the texts that were read for it.
  Spelling spelling;
  /// The words of the arguments as they came, with the response files opened.
  Strings opened;
  /// Why its result cannot be cached, whatever it does.
  std::optional<Verdict> doubt;

  bool operator==(const CommandLine&) const = default;
  /// Those of the arguments alone.
  Options options() const { return options_of(arguments); }
  bool has(Meaning meaning) const { return last_of(options(), meaning) != nullptr; }
  void add_first(const Options& options);
  void add_last(const Options& options);
  /// Removes the arguments that stand for one option each, if the test holds for that.
  void remove(const std::function<bool(const Option&)>& test);
};

/// `command` starts with the compiler. `read` gives the files of options.
CommandLine parse_command_line(Tool tool, const Strings& command, const Environment& environment,
                               const ReadFile& read, Values values = Values::nvcc_lists);

/// A response file stays closed unless an edit has changed the arguments that came with it, since
/// its words may be too many for a command line.
Strings render(const CommandLine& line);

}  // namespace cudaop::core
