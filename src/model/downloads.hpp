#pragma once

#include <optional>

#include "base/version.hpp"
#include "model/machine.hpp"

// The names by which `cudaop fetch` knows what it can download. Each is also that of its folder
// below `downloads` in the cache, except that the compiler's is named after its glibc.

namespace cudaop::core {

constexpr const char* compiler_download = "g++";
constexpr const char* compiler_folder = "glibc-2.28";
/// It suits every CUDA from 12.0, and every torch.
constexpr int downloaded_gcc = 12;

constexpr const char* toolkit_prefix = "cuda-";
inline std::string toolkit_download(const Version& cuda) {
  return toolkit_prefix + major_minor(cuda);
}

/// A library or header that a toolkit may lack, as "curand-for-13.2".
constexpr const char* component_infix = "-for-";
inline std::string component_download(const std::string& component, const Version& cuda) {
  return component + component_infix + major_minor(cuda);
}

constexpr const char* python_prefix = "python-headers-";
/// As "python-headers-3.12", or with a "t" for a free-threaded Python.
inline std::string python_download(const Python& python) {
  const std::string_view rest = line_after(python.module_suffix, ".cpython-3").value_or("");
  return python_prefix + ("3." + std::string(rest.substr(0, rest.find_first_of("-d"))));
}

/// The remedy for the want of a download, and the download that a remedy names, if it is one.
inline std::string fetch_command(const std::string& download) { return "cudaop fetch " + download; }
inline std::optional<std::string> download_in(std::string_view fix) {
  const auto name = line_after(fix, fetch_command(""));
  return name ? std::optional(std::string(*name)) : std::nullopt;
}

}  // namespace cudaop::core
