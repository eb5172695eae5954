#pragma once

#include "base/context.hpp"
#include "base/version.hpp"

// Toolchains that the user asked CudaOp to download. Each is installed once, below `downloads` in
// the cache folder.

namespace cudaop::core {

/// Throws unless it can be written and nobody else can write there.
Path downloads_folder(const Context& context);

/// A g++ whose libraries load on any system with this glibc and the libstdc++ of its time.
Path compiler_for_glibc(const std::string& version, const Context& context);
/// Puts it there.
void fetch_compiler_for_glibc(const Context& context);

/// The root of a toolkit: NVIDIA's wheels, installed by `python`, where they hold a compiler, else
/// conda-forge's. `with_libraries` adds cuBLAS and the others.
Path fetch_toolkit(const Version& version, bool with_libraries, const Path& python,
                   const Context& context);

}  // namespace cudaop::core
