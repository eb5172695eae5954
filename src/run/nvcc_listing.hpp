#pragma once

#include <map>
#include <optional>

#include "base/path.hpp"

namespace cudaop::core {

/// What `nvcc --dryrun` says that one compile consists of.
struct NvccListing {
  /// One front end writes the module id, and the others read it.
  enum class Role { other, preprocessor, writes_id, reads_id, assembler, host_compiler };

  struct Line {
    /// A shell command, as nvcc would run it.
    std::string command;
    /// Lines of one chain run in order, and different chains side by side. The rest follow them
    /// all.
    std::optional<std::size_t> chain;
    /// Its program's name, and the architecture if it has one: "cicc compute_90".
    std::string pass = {};
    Role role = Role::other;
    /// What follows its -o, for a line of a chain.
    Path output = {};
  };

  std::map<std::string, std::string> environment;
  std::vector<Line> lines;
  std::size_t chains = 0;
  /// How many lines come before nvcc writes its depfile; none without one.
  std::optional<std::size_t> lines_before_depfile;
  /// The host compiler's input, and the file that brings the GPU's code into it.
  Path generated_host_code;
  Path embedded_fatbin;
  Path module_id;
  std::size_t chain_of_module_id = 0;
};

/// Nothing unless every line is of a known kind.
std::optional<NvccListing> parse_nvcc_listing(std::string_view text);

/// Adds the files that the line markers of preprocessed text name, the first time each appears.
void add_marked_files(std::string_view preprocessed, Strings& files);

}  // namespace cudaop::core
