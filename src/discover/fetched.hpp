#pragma once

#include "base/context.hpp"
#include "model/downloads.hpp"

// What `cudaop fetch` has downloaded.

namespace cudaop::core {

inline Path folder_of_downloads(const Context& context) {
  return context.cache_folder / "downloads";
}

/// A download cannot be moved once it is made, so this file says that it is whole.
inline Path completion_mark(const Path& download) { return download / ".complete"; }

/// The folder of that name, if it is whole and nobody else could have put it there.
std::optional<Path> fetched(const std::string& folder, const Context& context);
/// Those whose names start and end so, the newest first.
Paths all_fetched(const std::string& start, const std::string& end, const Context& context);

/// The folder of the downloaded Python.h for this interpreter, if there is one.
std::optional<Path> fetched_python_headers(const Python& python, const Context& context);

/// The folders of downloaded programs that builds call by name, such as ninja and ar.
Paths fetched_programs(const Context& context);

}  // namespace cudaop::core
