#pragma once

#include "model/request.hpp"
#include "package/manifest.hpp"

namespace cudaop::core {

/// One build of an op within a package.
struct Variant {
  Path manifest_file;
  /// None if it could not be read.
  std::optional<Manifest> manifest;
  /// Why it cannot be loaded here; empty if it can.
  std::string objection;
  Strings warnings;

  Path library() const { return manifest_file.parent_path() / manifest->library; }
};

/// The builds of an op in `folder` and in the folders directly below it. Throws if there are none.
std::vector<Variant> find_variants(const std::string& name, const Path& folder);

/// Fills in the objections, and sorts the variants from the best to the worst.
void judge_variants(std::vector<Variant>& variants, const Machine& machine, const Request& request,
                    const Context& context);

/// The shipped recipe, for this machine's GPUs, with its sources in `folder`.
Recipe shipped_recipe(const Variant& variant, const Path& folder);

}  // namespace cudaop::core
