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
  /// Another library has taken the place of the one that the manifest describes.
  bool replaced = false;

  Path library() const { return manifest_file.parent_path() / manifest->library; }
};

/// The builds of an op in `folder` and in the folders directly below it. Throws if there are none.
std::vector<Variant> find_variants(const std::string& name, const Path& folder);

/// Puts the variant that fits best first. If that has an objection, all have theirs.
void choose_variant(std::vector<Variant>& variants, const Machine& machine, const Request& request,
                    const Context& context);

/// The same by their manifests alone. It returns their places in the list, the best first.
std::vector<std::size_t> order_by_manifests(std::vector<Variant>& variants, const Machine& machine);

/// One line for each variant, with its objection.
std::string list_misfits(const std::vector<Variant>& variants, const Path& folder);

}  // namespace cudaop::core
