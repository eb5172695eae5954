#pragma once

#include "package/variants.hpp"

// A bundle holds ops that were built at run time, so that the same calls load them where there is
// no toolchain. Each lies in OP-RECIPE/BUILD/, as a packaged op with a list of its inputs. RECIPE
// is a hash of the recipe without its paths, and each input is named from one of those paths, so
// the program may move.

namespace cudaop::core {

/// `flags`, here and below, are those that variables add for nvcc.
void add_to_bundle(const Path& bundle, const Path& library, const Provenance& op,
                   const Strings& flags, const Context& context);

struct BundledBuilds {
  /// Those that were made from the recipe's files as they now are.
  std::vector<Variant> current;
  /// Why there is none.
  std::string reason;
};

BundledBuilds find_in_bundle(const Path& bundle, const Recipe& recipe, const Strings& flags,
                             const Environment& environment);

}  // namespace cudaop::core
