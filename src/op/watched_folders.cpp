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
  Paths stamps;
  for (const char* name :
       {"CMakeCache.txt", "CMakeFiles/cudaop/lists", "meson-private/coredata.dat"}) {
    if (is_file(build / name)) stamps.push_back(build / name);
  }
  Paths watched;
  for (const auto& one : searched) {
    Path folder = real_path(one);
    if (!lies_in_any(folder, own)) continue;
    while (!is_folder(folder)) folder = folder.parent_path();
    // Without CMake or Meson, the folders below the working folder hold the project's sources.
    const bool is_written = stamps.empty() ? folder == build : lies_in_any(folder, {build});
    for (const auto& path : is_written ? stamps : Paths{folder}) add_once(watched, path);
  }
  return watched;
}

}  // namespace cudaop::core
