#pragma once

#include "model/request.hpp"
#include "pipeline/builder.hpp"

namespace cudaop::core {

constexpr const char* bundle_variable = "CUDAOP_BUNDLE";
constexpr const char* record_variable = "CUDAOP_RECORD_BUNDLE";

struct LoadableOp {
  Path library;
  bool built = false;
  bool with_cuda = false;
};

/// An op that is to run on this machine: from the bundle that the environment names, else from the
/// cache or a build. Adds it to a bundle that is being recorded.
LoadableOp provide_here(const Recipe& recipe, const Request& request, const Builder& builder);

/// Tells the variants of an op apart. It covers what was asked for, but not what the sources hold,
/// so an edit leaves it the same. Sources that were given as text lie in `inline_folder`, whose
/// name changes with that text.
std::string options_hash(Recipe recipe, const Request& request, const Path& inline_folder,
                         const std::string& compiler);

}  // namespace cudaop::core
