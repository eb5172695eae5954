#pragma once

#include <cstdint>

#include "base/environment.hpp"
#include "base/log.hpp"
#include "base/process.hpp"

namespace cudaop::core {

/// What a run of the tool depends on. `main` makes the one there is, and passes it down.
struct Context {
  Environment environment;
  /// As the user reached it, through any links. Compilers put that spelling into debug information.
  Path working_folder;
  Path cache_folder;
  /// TMPDIR if it is usable and every compiler can name it, else /tmp.
  Path temporary_folder;
  Log log;
  /// The toolkit view that the environment named when we were started, if any.
  Path outer_view = {};
  /// The build that called us has not counted its jobs, so a compile waits for its turn.
  bool waits_for_jobs = false;
  /// Says what the user must hear even where the log is silent.
  std::function<void(const std::string&)> announce = [](const std::string& text) {
    Log().note(text);
  };

  /// Starts the tool of a step. Tests put their own function here.
  std::function<Outcome(const Process&)> run = core::run;

  /// A variable that holds a positive number. Anything else is passed over with a warning.
  std::optional<std::int64_t> positive(const std::string& name) const;
  Process process(Strings command) const { return {std::move(command), environment}; }
};

/// `variables` is a list of NAME=VALUE that ends with a null pointer.
Context make_context(const char* const* variables);

}  // namespace cudaop::core
