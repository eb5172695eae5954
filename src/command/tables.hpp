#pragma once

#include "command/option.hpp"

namespace cudaop::core {

/// Options that are alike but for their names.
struct OptionGroup {
  /// Blanks separate the options, and "|" the spellings of one.
  std::string_view options;
  Takes takes = Takes::nothing;
  Meaning meaning = Meaning::plain;
  unsigned effects = 0;
  std::string_view ending = {};
};

std::vector<OptionGroup> nvcc_options();
std::vector<OptionGroup> host_options();
std::vector<OptionGroup> linker_options();
std::vector<OptionGroup> nvrtc_options();

}  // namespace cudaop::core
