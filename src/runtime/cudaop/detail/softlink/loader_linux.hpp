#pragma once

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <array>
#include <climits>
#include <cudaop/detail/softlink/words.hpp>

// What soft linking asks of Linux. loader_windows.hpp has the same names.

namespace cudaop::detail {

constexpr bool on_windows = false;
constexpr char list_separator = ':';
constexpr const char* loader_variable = "LD_LIBRARY_PATH";

inline std::string variable(const char* name) {
  const char* value = ::secure_getenv(name);
  return value != nullptr ? value : "";
}

inline bool path_exists(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0;
}

inline bool folder_exists(const std::string& path) { return path_exists(path + "/."); }

/// The last part of the path, behind any links.
inline std::string real_file_name(const std::string& path) {
  std::array<char, PATH_MAX> file{};
  const std::string real = ::realpath(path.c_str(), file.data()) != nullptr ? file.data() : "";
  return real.substr(real.rfind('/') + 1);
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

/// Null, with the loader's reason, if it fails. A bare name is looked for by the loader.
inline void* open_library(const std::string& path, std::string& reason) {
  void* handle = ::dlopen(path.c_str(), RTLD_LAZY);
  if (const char* text = handle == nullptr ? ::dlerror() : nullptr) reason = text;
  return handle;
}

inline void* open_loaded_library(const std::string& name) {
  void* handle = ::dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  ::dlerror();
  return handle;
}

inline void* library_function(void* handle, const std::string& name) {
  return ::dlsym(handle, name.c_str());
}

inline std::string library_file(void* handle) {
  link_map* map = nullptr;
  ::dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  return map->l_name;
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

/// The Python environment that this program would belong to.
inline Words program_prefixes() {
  const auto* program =
      reinterpret_cast<const char*>(::getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
  return program == nullptr ? Words() : Words{folder_of(program) + "/.."};
}

inline void add_site_packages(Words& found, const std::string& prefix) {
  add_entries(found, prefix + "/lib", "python3", "/site-packages");
}

inline void add_wheel_folders(Words& found, const std::string& site_packages) {
  add_entries(found, site_packages + "/nvidia", "", "/lib");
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
  return split_list(
      reinterpret_cast<const char*>(strings + offset),  // NOLINT(performance-no-int-to-ptr)
      list_separator);
}

/// The empty folder stands for the loader's own search.
inline Words loader_folders() { return {""}; }

/// Where WSL, NixOS and some container runtimes keep the driver without telling the loader.
inline Words driver_folders() {
  return {"/usr/lib/wsl/lib", "/run/opengl-driver/lib", "/usr/local/nvidia/lib64"};
}

}  // namespace cudaop::detail
