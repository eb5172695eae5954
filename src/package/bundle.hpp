#pragma once

#include <map>
#include <set>

#include "package/variants.hpp"

// A bundle holds ops that were built at run time, so that the same calls load them where there is
// no toolchain. Each lies in OP-RECIPE/BUILD/, as a packaged op with a list of its inputs. RECIPE
// is a hash of the recipe without its paths, and each input is named from one of those paths, so
// the program may move.

// Each build is a folder `<op>-<hash of its recipe>/<hash>/` with the library, its manifest and
// `inputs.json`, of format 1. There `files` has the hash of each input by its place, which is
// `N:path` below the Nth folder that the recipe names, `.:path` below the working folder, or
// `:path`. `foreign` numbers the folders that are the toolchain's. In a bundle of CudaOp 0.1, the
// recipe's hash does not tell the default build type from `Release`, and a build serves both.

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
