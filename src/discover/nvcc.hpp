#pragma once

#include "discover/search.hpp"
#include "model/machine.hpp"

namespace cudaop::core {

/// Asks the nvcc behind `program`, which may be a link or a wrapper, what it is and what it can do.
/// Throws an Error whose text is the reason if it does not answer as an nvcc would.
Nvcc examine_nvcc(const Path& program, const Search& search);

/// Whether `program` is a script that gives its nvcc other options than a host compiler. CudaOp
/// calls the nvcc behind it, so they would be lost.
bool adds_options(const Path& program, const Search& search);

/// The architectures that `nvcc --help` lists.
std::vector<Arch> architectures_in_help(std::string_view help);

/// Reads the newest gcc and clang from the text of crt/host_config.h into `toolkit`.
void read_compiler_bounds(std::string_view host_config, Toolkit& toolkit);

}  // namespace cudaop::core
