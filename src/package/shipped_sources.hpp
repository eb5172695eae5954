#pragma once

#include "cache/stored_sources.hpp"
#include "package/own_files.hpp"

namespace cudaop::core {

/// A recipe that says nothing of the machine that built it. Its paths name entries of `sources`.
struct Shipment {
  Recipe recipe;
  /// Empty unless the op can be built again.
  SourceTexts sources;
};

/// With absolute paths, and with what these variables and the toolchain add to its compiles.
Recipe whole_recipe(const Provenance& op, const Environment& environment);

/// With `with_sources` it throws unless the result builds the same program elsewhere.
Shipment make_shipment(const Provenance& op, bool with_sources, const Context& context);

/// The recipe for this machine's GPUs, with its sources in `folder`. The libraries that it links
/// are looked for in `library_dirs` first.
Recipe unpacked_recipe(Recipe shipped, const Path& folder, const Paths& library_dirs);

/// The shared libraries that the op links and that neither the system nor a wheel of its toolchain
/// brings, by the names that the loader looks for.
std::map<std::string, Path> own_shared_libraries(const Provenance& op);

}  // namespace cudaop::core
