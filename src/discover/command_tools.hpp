#pragma once

#include "command/command.hpp"
#include "discover/search.hpp"

namespace cudaop::core {

/// The program that a command really runs. A script that does nothing but hand its arguments to
/// another, as Debian's nvcc does, is seen through.
Path program_behind(const Path& program);

/// Fills in the identity and the built-in folders of somebody else's compile, from the compilers
/// that it will run. Returns the version of nvcc, if that is the compiler, or why they cannot be
/// told for sure.
std::variant<Version, Verdict> identify_tools(Compile& compile, const Search& search);

/// Adds to the identity what its options mean on this machine: the programs that the compiler runs,
/// and the processor or GPUs behind "native". `host` is gcc or clang.
void identify_surroundings(Compile& compile, const Path& host, const Search& search);
void identify_surroundings(Link& link, const Search& search);

}  // namespace cudaop::core
