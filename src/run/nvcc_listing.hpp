#pragma once

#include <map>
#include <optional>

#include "base/path.hpp"

namespace cudaop::core {

/// What `nvcc --dryrun` says that one compile consists of.
struct NvccListing {
  struct Line {
    /// A shell command, as nvcc would run it.
    std::string command;
    /// Lines of one chain run in order, and different chains side by side. The rest follow them
    /// all.
    std::optional<std::size_t> chain;
    /// For a front end: the same, but working out the module id for itself, into `module_id`.
    std::string independent = {};
    Path module_id = {};
  };

  std::map<std::string, std::string> environment;
  std::vector<Line> lines;
  std::size_t chains = 0;
  /// The preprocessor's outputs, from which nvcc would write a depfile.
  Paths preprocessed;
  /// How many lines come before that; none without a depfile.
  std::optional<std::size_t> lines_before_depfile;
  /// In nvcc's own order one front end writes this file, and the others read it.
  Path module_id;
  std::size_t line_of_module_id = 0;
};

/// Nothing unless every line is of a known kind.
std::optional<NvccListing> parse_nvcc_listing(std::string_view text);

/// Adds the files that the line markers of preprocessed text name, the first time each appears.
void add_marked_files(std::string_view preprocessed, Strings& files);

}  // namespace cudaop::core
