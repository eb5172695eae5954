#pragma once

#include "discover/search.hpp"
#include "model/toolchain.hpp"

namespace cudaop::core {

/// Where files that build folders go on using are kept: in the cache, though no pruning removes
/// them, or in `otherwise` if the cache cannot be used.
Path lasting_folder(const Search& search, const Path& otherwise);

/// The toolkit as other tools expect it. If its parts are scattered or its libraries lack their
/// plain names, as in NVIDIA's wheels, that is a folder of links below `parent`, laid out as
/// NVIDIA's installer does. Its path stays the same when components are added.
Cuda viewed(const Cuda& cuda, const Path& parent);

/// Fills `view` with links to all of the toolchain's CUDA but nvcc, laid out as NVIDIA's installer
/// does. The framework's wheels supply what the toolkit lacks, and its libcudart is the one there.
void fill_view(const Path& view, const Toolchain& toolchain, const Driver& driver);

/// The toolkit's programs that builds call by name, apart from nvcc.
Paths toolkit_programs(const Cuda& cuda);

}  // namespace cudaop::core
