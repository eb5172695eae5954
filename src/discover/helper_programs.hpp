#pragma once

#include "command/command.hpp"
#include "discover/search.hpp"

namespace cudaop::core {

/// What a host compiler says of the programs and files that do its work.
struct HelperPrograms {
  /// A hash of their contents.
  std::string identity;
  Paths files;
  bool lists_inputs = false;
  Paths library_dirs;
};

enum class HelpersFor { compiling, linking };

/// Asks gcc or clang, with those of `options` that choose programs. The answer is remembered, for a
/// wrapper as long as `wrapped` stays the same.
HelperPrograms find_helper_programs(const Path& host, const Options& options, HelpersFor job,
                                    const std::string& wrapped, const Search& search);

}  // namespace cudaop::core
