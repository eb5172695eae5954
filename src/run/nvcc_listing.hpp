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
  };

  std::map<std::string, std::string> environment;
  std::vector<Line> lines;
  std::size_t chains = 0;
  /// The preprocessor's outputs, from which nvcc would write `depfile`.
  Paths preprocessed;
  Path depfile;
  /// The files in which the front ends leave their module ids, which must come out the same.
  Paths module_ids;
};

/// Nothing unless every line is of a known kind. In nvcc's own order the device passes read the
/// module id that the host pass wrote; here each is told to work it out for itself.
std::optional<NvccListing> parse_nvcc_listing(std::string_view text);

/// Adds the files that the line markers of preprocessed text name, the first time each appears.
void add_marked_files(std::string_view preprocessed, Strings& files);

}  // namespace cudaop::core
