#pragma once

#include <map>
#include <set>

#include "inspect/elf.hpp"

namespace cudaop::core {

/// The libraries that the loader would open along with one.
struct NeededLibraries {
  /// By the names under which they are needed.
  std::map<std::string, Path> found;
  /// Those that the library itself needs, and that are nowhere.
  Strings missing;
};

/// The file of that name in the first folder that has one.
std::optional<Path> find_library_in(const std::string& name, const Paths& folders);

/// Each library is looked for on the run path of the one that needs it, and then in `folders`.
NeededLibraries needed_libraries(const Path& library, const Paths& folders);

using Symbols = std::set<std::string, std::less<>>;

/// What the library takes from others, less what Python, a sanitiser or a versioned library gives.
Symbols wanted_symbols(const Path& library);

/// Takes out those that the library defines.
void remove_defined(Symbols& symbols, const Path& library);

}  // namespace cudaop::core
