#pragma once

#include <map>
#include <set>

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

/// Each build's manifest, with a text that changes when it is recorded again.
using BundleListing = std::map<Path, std::string>;
BundleListing list_bundle(const Path& bundle);

/// The builds of `before` whose op has since been recorded only from files with other contents.
std::set<Path> outdated_builds(const BundleListing& before, const BundleListing& after);

}  // namespace cudaop::core
