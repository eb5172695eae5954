#pragma once

#include "base/json.hpp"
#include "inspect/torch_namespaces.hpp"
#include "package/shipped_sources.hpp"

// The keys of a manifest. tests/fixtures holds packages that every version must open.
//   format: 2
//   library: the file's name
//   content_hash: of the sections `.text`, `.rodata`, `.nv_fatbin` and `__nv_relfatbin`
//   recipe: a recipe whose paths name entries of `sources`
//   sources: Each file's text by path; empty if not shipped. A file that is not UTF-8 is
//   `{"latin1": text}`, with a character for each byte. It comes last, and is not read while a
//   variant is chosen.
//   sources_hash: of the recipe and the sources; empty if not shipped
//   shares: Empty, or the `sources_hash` of another variant. Then `recipe` lacks the lists that are
//   the same there, and `sources` holds only what differs, with null for a file that is not
//   shipped.
//   in_variant_folder, uses_cuda: booleans
//   toolchain: `cpu`, `host_compiler`, and `cuda` and `cudart` or null
//   architectures: as `["90-real", "90-virtual"]`
//   framework: `name`, `version`, `cuda`, `cxx11_abi`, and `build`, a hash that tells its builds
//   apart; or null
//   python_suffix: for a Python module
//   needed: shared libraries
//   torch_namespaces: those in which it has `defined` operators, and those `owned` through
//   `TORCH_LIBRARY`
// Format 1 has none of `sources_hash`, `shares`, `in_variant_folder`, `uses_cuda` and `build`, and
// stores a file that is not UTF-8 as a list of bytes.

namespace cudaop::core {

constexpr int manifest_format = 2;

/// What a packaged op is and needs. It holds no path of the machine that built it.
/// docs/reference/formats.md describes the stored form.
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
