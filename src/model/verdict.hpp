#pragma once

#include <string>

namespace cudaop::core {

/// Why the result of a step came from the cache, had to be made, or cannot be kept. verdict.cpp has
/// the sentence for each.
enum class Reason {
  hit,

  // Misses. The result is made and stored.
  never_built,
  source_changed,
  toolchain_changed,
  options_changed,
  environment_changed,
  input_changed,
  other_message_style,
  entry_removed,
  entry_damaged,

  // Not cached, as the command line shows.
  unknown_compiler,
  unreadable_options,
  other_job,
  links,
  not_one_source,
  other_language,
  odd_depfile,
  odd_output,
  shell_characters,
  unknown_option,
  untracked_option,
  under_sysroot,
  variable_set,
  wrapper,

  // Not cached, as the run shows.
  unlisted_headers,
  untracked_input,
  computed_include,
  precompiled_header,
  assembler_input,
  time_of_file,
  reads_clock,
  option_names_file,
  option_writes_file,
  output_unwritten,
  changed_meanwhile,
  tool_changed,
  cache_off,
  /// An error in CudaOp's own work, which must not fail somebody else's build.
  trouble,
};

struct Verdict {
  Reason reason = Reason::hit;
  /// The file, option or variable that the sentence is about.
  std::string subject = {};

  bool operator==(const Verdict&) const = default;
  bool is_miss() const { return reason != Reason::hit && !is_uncached(); }
  bool is_uncached() const { return reason > Reason::entry_damaged; }
  std::string sentence() const;
  /// What the statistics count it under: a fixed word for a miss, else the sentence.
  std::string counted_as() const;
};

}  // namespace cudaop::core
