#pragma once

#include "base/json.hpp"
#include "inspect/torch_namespaces.hpp"
#include "package/shipped_sources.hpp"

namespace cudaop::core {

constexpr int manifest_format = 2;

/// What a packaged op is and needs. It holds no path of the machine that built it. docs/formats.md
/// describes the stored form.
struct Manifest {
  /// Enough to load the op. `read_shipment` gives one that can be built.
  Recipe recipe;
  bool uses_cuda = false;
  /// Of the recipe and the sources together; empty unless the op can be built again.
  std::string sources_hash;
  /// The `sources_hash` of another variant, if this one holds only what differs from that.
  std::string shares;
  /// Whether it was packaged as one of several, in a folder below the package's.
  bool in_variant_folder = false;
  /// The file beside the manifest.
  std::string library;
  std::string content_hash;
  std::string cpu;
  std::string host_compiler;
  /// Unknown for a build without CUDA.
  Version cuda;
  bool shared_cudart = false;
  Targets targets;
  /// Only its kind, versions and string ABI.
  std::optional<Framework> framework;
  std::string python_suffix;
  Strings needed;
  TorchNamespaces torch_namespaces;
};

/// What the library and its toolchain say. The recipe is left to `manifest_text`.
Manifest describe_library(const ElfFile& library, const Recipe& recipe, const Toolchain& toolchain);

/// `base` is the manifest of a variant that holds sources, which are then not stored again.
std::string manifest_text(const Manifest& manifest, const Shipment& shipment,
                          const Path& base = {});

/// Reads any format up to `manifest_format`, in a time that does not grow with the sources.
Manifest read_manifest(const Path& file);

/// Throws if the sources lie with another variant that is gone.
Shipment read_shipment(const Path& file);

/// The manifests in `folder` and in the folders directly below it.
Paths manifests_in(const Path& folder);

/// Tells builds apart that cannot stand in for each other: "torch2.11-cu13.0-x86_64".
std::string variant_name(const Manifest& manifest);

/// A hash of the code and constants, which stripping and changes of the run path leave alone.
std::string content_hash(const ElfFile& library);

}  // namespace cudaop::core
