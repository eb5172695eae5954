#pragma once

#include "command/command.hpp"
#include "model/configured_op.hpp"
#include "package/own_files.hpp"

// The recipe in the manifest of an op that CMake or Meson built comes from the commands that built
// it, which are written down as they run.

namespace cudaop::core {

/// Writes beside the object.
void record_compile(const Compile& given, const FileHashes& read);

/// Also notes which files the op is made of now.
void record_link(const Path& record, const Path& op_file, const Link& link,
                 const Environment& environment);

/// The options for GPU code with which the objects among `link` were compiled.
Options recorded_gpu_code(const Options& link);

/// The op whose link is in `record`. The options of its build type are left out of the recipe.
Provenance recorded_op(const Path& record, const std::string& name, BuildType build_type);

}  // namespace cudaop::core
