#include "discover/fetched.hpp"

#include "base/cache_folder.hpp"
#include "base/files.hpp"

namespace cudaop::core {

std::optional<Path> fetched(const std::string& folder, const Context& context) {
  const Path place = folder_of_downloads(context) / folder;
  if (!is_file(completion_mark(place)) || why_untrusted(context.cache_folder, context.environment))
    return std::nullopt;
  return place;
}

Paths all_fetched(const std::string& start, const std::string& end, const Context& context) {
  Paths folders = entries_newest_first(folder_of_downloads(context), start);
  std::erase_if(folders, [&](const Path& folder) {
    return !ends_with(name_of(folder), end) || !fetched(name_of(folder), context);
  });
  return folders;
}

std::optional<Path> fetched_python_headers(const Python& python, const Context& context) {
  const auto folder = fetched(python_download(python), context);
  const Paths found = folder ? entries_newest_first(*folder / "include", "python3") : Paths();
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

Paths fetched_programs(const Context& context) {
  Paths folders;
  for (const char* name : {"ninja", "cmake", compiler_folder}) {
    if (const auto folder = fetched(name, context)) folders.push_back(*folder / "programs");
  }
  return folders;
}

}  // namespace cudaop::core
