#pragma once

#include "discover/search.hpp"
#include "model/machine.hpp"
#include "model/request.hpp"

namespace cudaop::core {

/// Asks a compiler what it is. Throws an Error whose text is the reason if it does not answer.
HostCompiler examine_compiler(const Path& program, const Strings& options, const Search& search);

/// The compilers that orders and hints name, then the default one on PATH.
std::vector<Candidate<HostCompiler>> named_compilers(const Request& request, const Search& search);

/// Adds every other g++ and clang++ on PATH, beside a toolkit's nvcc and in the usual places.
void add_installed_compilers(Machine& machine, const Search& search);

/// Some compiler for this machine's processor, in `folder` or on PATH, unexamined.
std::optional<Path> any_native_compiler(const Path& folder, const Search& search);

}  // namespace cudaop::core
