#pragma once

#include <functional>

#include "package/variants.hpp"

namespace cudaop::core {

struct PackagedOp {
  Path library;
  Recipe recipe;
  /// None if the library is a build of the shipped recipe.
  std::optional<Variant> variant;
  bool built = false;
};

/// Completes a recipe with the caller's settings, and returns what both ask of selection.
using RequestFor = std::function<Request(Recipe&)>;

/// The variant of a packaged op that fits here best, else a build of its shipped recipe.
PackagedOp provide_packaged(const std::string& name, const Path& folder,
                            const RequestFor& request_for, bool forbid_compiling,
                            const Context& context);

}  // namespace cudaop::core
