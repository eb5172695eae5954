#pragma once

#include "discover/search.hpp"
#include "model/machine.hpp"

namespace cudaop::core {

/// The folders under "targets" that can serve a cross build, best first. Empty for a native build.
using CrossTargets = Strings;

/// The toolkit that an nvcc belongs to. `components` are further prefixes with parts of it.
/// Throws an Error whose text is the reason if the program is no working nvcc.
Toolkit toolkit_of_nvcc(const Path& program, const Paths& components, const CrossTargets& cross,
                        const Search& search);

/// The toolkit in one folder or in a list of component prefixes, with or without an nvcc.
/// Throws as above, also if the folders hold nothing of CUDA.
Toolkit toolkit_in(const Paths& prefixes, const CrossTargets& cross, const Search& search);

/// The folders and libraries of the toolkit or set of wheels at `root`, without running anything.
Toolkit toolkit_files(const Path& root);

/// The programs and files that make up the compiler.
Paths parts_of(const Nvcc& nvcc);

/// Whether a library, by its short name such as "cublas", is one of CUDA's.
bool is_toolkit_library(const std::string& name);

/// Whether a library has versions of its own, and so keeps its own folder in CUDA 13's wheels.
bool has_own_wheel(const std::string& name);

/// The root of the toolkit that a library lies in.
Path root_of_library(const Path& library);

/// A shared libcudart, with the best version that its surroundings tell.
SharedCudart examine_cudart(const Path& library);

}  // namespace cudaop::core
