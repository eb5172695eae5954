#pragma once

#include "cache/cache.hpp"
#include "cache/inputs.hpp"
#include "command/command.hpp"

namespace cudaop::core {

/// What the engine needs to know of a step, whatever its kind.
struct Profile {
  Shelf shelf = Shelf::objects;
  /// For people: the source's or the library's name.
  std::string label;
  /// The output's name within its entry.
  std::string output_name;
  ReadAs read_as = ReadAs::sources;
  Roots roots = {};
  /// The files that it writes apart from its output, which a hit must bring back.
  Paths side_files = {};
  /// Where the output belongs, if somebody else wrote the step.
  Path given_output = {};
  Stamps tools = {};
  /// Why it is not even looked up, if so.
  std::optional<Verdict> doubt = {};

  /// The files that the tool must write outside the cache.
  Paths written() const;
};

Profile profile_of(const Compile& compile);
Profile profile_of(const Link& link);
Profile profile_of(const KernelCompile& kernel);

}  // namespace cudaop::core
