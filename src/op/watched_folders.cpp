#include "op/watched_folders.hpp"

#include "base/files.hpp"

namespace cudaop::core {

std::optional<Path> cmake_folder_around() {
  for (Path folder = absolute_path("."); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (is_file(folder / "CMakeCache.txt")) return folder;
  }
  return std::nullopt;
}

Paths folders_to_watch(const Compile& given, const Paths& searched) {
  Paths own = {real_path(parent_or_here(given.source))};
  for (const auto& folder : values_of(given.options, Meaning::include_dir))
    own.push_back(real_path(folder));
  const Path build = real_path(cmake_folder_around().value_or("."));
  Paths watched;
  for (const auto& one : searched) {
    Path folder = real_path(one);
    if (!lies_in_any(folder, own)) continue;
    while (!is_folder(folder)) folder = folder.parent_path();
    if (!lies_in_any(folder, {build})) {
      watched.push_back(folder);
      continue;
    }
    for (const char* stamp :
         {"CMakeCache.txt", "CMakeFiles/cudaop/lists", "meson-private/coredata.dat"}) {
      if (is_file(build / stamp)) add_once(watched, build / stamp);
    }
  }
  return watched;
}

}  // namespace cudaop::core
