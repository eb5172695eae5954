#pragma once

#include "base/json.hpp"
#include "cache/stored_sources.hpp"
#include "inspect/torch_namespaces.hpp"
#include "model/machine.hpp"

namespace cudaop::core {

constexpr int manifest_format = 1;
/// A manifest is named after its library, with this at the end.
constexpr const char* manifest_ending = ".cudaop.json";

/// What a packaged op is and needs. It holds no path of the machine that built it. docs/formats.md
/// describes the stored form.
struct Manifest {
  /// Its paths are relative: they name entries of `sources`.
  Recipe recipe;
  /// Empty unless the op can be built again.
  SourceTexts sources;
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

std::string manifest_text(const Manifest& manifest);

/// Reads any format up to `manifest_format`.
Manifest read_manifest(const Path& file);

/// A hash of the code and constants, which stripping and changes of the run path leave alone.
std::string content_hash(const ElfFile& library);

}  // namespace cudaop::core
