#pragma once

#include "base/context.hpp"

namespace cudaop::core {

/// How far to look: for what a request can depend on, or for all that there is.
enum class Scope { request, everything };

/// What every part of discovery shares: where to look, how long to wait and where to remember.
struct Search {
  /// With `renew`, every tool is asked again and what was remembered is replaced.
  enum class Facts { recall, renew };
  explicit Search(const Context& of_run, Facts facts = Facts::recall);

  /// A standard place such as "/usr/local", under CUDAOP_SYSTEM_ROOT if that is set.
  Path system(const std::string& place) const { return system_root.string() + place; }
  /// The folders that the dynamic loader searches, LD_LIBRARY_PATH first.
  Paths loader_path() const;
  /// Runs a tool for information: in English, in limited time, with no nvcc flags from outside.
  Process question(Strings command) const;

  const Context& context;
  const Environment& environment;
  Path system_root;
  std::chrono::milliseconds time_limit;
  /// Empty if nothing can be remembered.
  Path facts_folder;
  bool forget;
};

/// A setting such as CXX="ccache g++ -m64", taken apart.
struct ProgramSetting {
  /// Absolute if it was found, else as given.
  Path program;
  Strings options;
  bool found = false;
};
ProgramSetting parse_program_setting(const std::string& value, const Search& search);

/// A path from a setting, without the quotes and with the "~" that a shell would have handled.
Path path_from_setting(const std::string& value, const Environment& environment);

/// This machine's processor, as "x86_64".
std::string native_cpu();

/// "exited with status 1: " and the first line that it printed.
std::string describe_failure(const Outcome& outcome);

}  // namespace cudaop::core
