#pragma once

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

// Where a soft-linked library is looked for, apart from the loader's own path.

namespace cudaop::detail {

using Words = std::vector<std::string>;

inline Words split_at_colons(const std::string& text) {
  Words words;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(text.find(':', at), text.size());
    if (end > at) words.push_back(text.substr(at, end - at));
    at = end + 1;
  }
  return words;
}

inline std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

/// The location for `name` in a list such as "driver=/run/lib:nvrtc=/opt/libnvrtc.so", or "".
inline std::string pinned_location(const std::string& list, const std::string& name) {
  for (const auto& entry : split_at_colons(list)) {
    if (entry.rfind(name + "=", 0) == 0) return entry.substr(name.size() + 1);
  }
  return {};
}

inline Words loaded_libraries() {
  Words paths;
  const auto add = [](dl_phdr_info* library, std::size_t /*size*/, void* list) {
    static_cast<Words*>(list)->emplace_back(library->dlpi_name);
    return 0;
  };
  ::dl_iterate_phdr(add, &paths);
  return paths;
}

/// Adds "<folder>/<entry><below>" for each entry that starts with `prefix`.
inline void add_entries(Words& found, const std::string& folder, const std::string& prefix,
                        const std::string& below) {
  DIR* stream = ::opendir(folder.c_str());
  if (stream == nullptr) return;
  while (const dirent* entry = ::readdir(stream)) {
    const std::string name = static_cast<const char*>(entry->d_name);
    if (name[0] != '.' && name.rfind(prefix, 0) == 0) found.push_back(folder + "/" + name + below);
  }
  ::closedir(stream);
}

/// The library folders of NVIDIA's wheels, in the Python environments that this process has loaded
/// something from, was started from, or has active.
inline Words wheel_folders() {
  Words packages;
  for (const auto& path : loaded_libraries()) {
    const std::size_t at = path.rfind("-packages/");
    if (at == std::string::npos) continue;
    const std::string folder = path.substr(0, at + 9);
    if (std::find(packages.begin(), packages.end(), folder) == packages.end())
      packages.push_back(folder);
  }
  const auto* program =
      reinterpret_cast<const char*>(::getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
  if (program != nullptr)
    add_entries(packages, folder_of(program) + "/../lib", "python3", "/site-packages");
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const char* prefix = ::secure_getenv(name))
      add_entries(packages, std::string(prefix) + "/lib", "python3", "/site-packages");
  }
  Words folders;
  for (const auto& folder : packages) add_entries(folders, folder + "/nvidia", "", "/lib");
  return folders;
}

/// The folders of the toolkit that was chosen for the library or program that holds `address`. The
/// planner records them as its run path, which installing and packaging then remove.
inline Words toolkit_folders(const void* address) {
  Dl_info info{};
  link_map* map = nullptr;
  if (::dladdr1(address, &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) == 0) return {};
  ElfW(Addr) strings = 0;
  ElfW(Addr) offset = 0;
  for (const ElfW(Dyn)* entry = map->l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) strings = entry->d_un.d_ptr;
    if (entry->d_tag == DT_RUNPATH || entry->d_tag == DT_RPATH) offset = entry->d_un.d_val;
  }
  if (offset == 0) return {};
  if (strings < map->l_addr) strings += map->l_addr;
  // dlopen fills in $ORIGIN by itself.
  return split_at_colons(
      reinterpret_cast<const char*>(strings + offset));  // NOLINT(performance-no-int-to-ptr)
}

/// Where WSL, NixOS and some container runtimes keep the driver without telling the loader.
inline Words driver_folders() {
  return {"/usr/lib/wsl/lib", "/run/opengl-driver/lib", "/usr/local/nvidia/lib64"};
}

}  // namespace cudaop::detail
