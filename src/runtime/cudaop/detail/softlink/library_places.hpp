#pragma once

#ifdef _WIN32
#include <cudaop/detail/softlink/loader_windows.hpp>
#else
#include <cudaop/detail/softlink/loader_linux.hpp>
#endif

// Where a soft-linked library is looked for, apart from the loader's own path.

namespace cudaop::detail {

/// The location for `name` in a list such as "driver=/run/lib:nvrtc=/opt/libnvrtc.so", or "".
inline std::string pinned_location(const std::string& list, const std::string& name) {
  for (const auto& entry : split_list(list, list_separator)) {
    if (entry.rfind(name + "=", 0) == 0) return entry.substr(name.size() + 1);
  }
  return {};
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
  for (const auto& prefix : program_prefixes()) add_site_packages(packages, prefix);
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const std::string prefix = variable(name); !prefix.empty())
      add_site_packages(packages, prefix);
  }
  Words folders;
  for (const auto& folder : packages) add_wheel_folders(folders, folder);
  return folders;
}

/// The variables that name a prefix with ROCm, the stronger first.
inline Words rocm_variables() { return {"ROCM_PATH", "HIP_PATH", "CONDA_PREFIX"}; }

/// ROCm's library folders, around those of the loader.
inline Words rocm_folders() {
  Words folders;
  for (const auto& name : rocm_variables()) {
    if (const std::string root = variable(name.c_str()); !root.empty())
      folders.push_back(root + "/lib");
  }
  for (const auto& folder : loader_folders()) folders.push_back(folder);
  folders.emplace_back("/opt/rocm/lib");
  return folders;
}

}  // namespace cudaop::detail
