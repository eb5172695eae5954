#include "package/run_path.hpp"

#include <fcntl.h>

#include <cstring>

#include "base/error.hpp"
#include "discover/toolkit.hpp"

namespace cudaop::core {
namespace {

/// "cublas" for "libcublas.so.13".
std::string short_name(const std::string& file) {
  return starts_with(file, "lib") ? file.substr(3, file.find('.') - 3) : file;
}

bool is_torch_library(const std::string& name) {
  return starts_with(name, "torch") || starts_with(name, "c10");
}

/// The folder, below site-packages, of the wheel that holds a library. Empty if none does.
std::string wheel_folder(const std::string& name, int cuda_major) {
  static const std::map<std::string, std::string> cuda_12_wheels = {
      {"cudart", "cuda_runtime"}, {"nvrtc", "cuda_nvrtc"}, {"cupti", "cuda_cupti"},
      {"cublasLt", "cublas"},     {"cufftw", "cufft"},     {"cusolverMg", "cusolver"},
      {"nvToolsExt", "nvtx"}};
  if (is_torch_library(name)) return "torch/lib";
  if (!is_toolkit_library(name)) return {};
  if (cuda_major >= 13 && !has_own_wheel(lower_case(name)))
    return "nvidia/cu" + std::to_string(cuda_major) + "/lib";
  const auto renamed = cuda_12_wheels.find(name);
  return "nvidia/" +
         (renamed != cuda_12_wheels.end() ? renamed->second
          : starts_with(name, "npp")      ? "npp"
                                          : lower_case(name)) +
         "/lib";
}

}  // namespace

std::string reserved_run_path() {
  return "$ORIGIN/room-for-the-run-path-that-cudaop-writes-next" + std::string(200, '_') + "/" +
         std::string(250, '_');
}

Strings portable_run_path(const DynamicInfo& info, int cuda_major,
                          const std::string& site_packages) {
  if (site_packages.empty() || site_packages[0] == '/' || contains(site_packages, ":")) {
    throw Error(Failure::input, quote(site_packages) + " cannot be the way to site-packages",
                "give a relative path, as in ../..");
  }
  Strings entries = {"$ORIGIN"};
  for (const auto& entry : info.search_path) {
    if (contains(entry, "ORIGIN") && entry != reserved_run_path()) add_once(entries, entry);
  }
  for (const auto& file : info.needed) {
    const std::string folder = wheel_folder(short_name(name_of(file)), cuda_major);
    if (!folder.empty()) add_once(entries, "$ORIGIN/" + site_packages + "/" + folder);
  }
  return entries;
}

Strings run_path_from_below(const DynamicInfo& info) {
  Strings entries = {"$ORIGIN"};
  for (const auto& entry : info.search_path)
    entries.push_back(
        replace_all(replace_all(entry, "${ORIGIN}", "$ORIGIN"), "$ORIGIN", "$ORIGIN/.."));
  return entries;
}

void write_run_path(const Path& file, const Strings& entries, const Path& shown) {
  const DynamicInfo info = ElfFile(file).dynamic_info();
  const Descriptor library(::open(file.c_str(), O_WRONLY | O_CLOEXEC));
  const auto overwrite = [&](std::uint64_t offset, std::size_t size, std::string text) {
    text.resize(size, '\0');
    if (::lseek(library.get(), static_cast<off_t>(offset), SEEK_SET) < 0 ||
        !library.write_all(text)) {
      throw Error(Failure::system, "cannot write " + shown.string() + ": " + std::strerror(errno),
                  "check its permissions");
    }
  };
  // The linker records a library that has no soname by the path that it was given.
  for (std::size_t i = 0; i < info.needed.size(); ++i) {
    if (contains(info.needed[i], "/"))
      overwrite(info.needed_offsets[i], info.needed[i].size(), name_of(info.needed[i]));
  }
  if (info.search_path.empty() && entries.size() == 1) return;
  const std::string text = join(entries, ":");
  if (text.size() > info.search_path_size) {
    throw Error(Failure::input, shown.string() + " has no room for the run path " + text,
                "in CMake, do not set CMAKE_SKIP_RPATH; in Meson, give it a build_rpath that long");
  }
  overwrite(info.search_path_offset, info.search_path_size, text);
}

Strings auditwheel_options(const Strings& needed) {
  Strings options = {"--exclude", "libcuda.so.1"};
  for (const auto& file : needed) {
    const std::string name = short_name(file);
    if (is_torch_library(name) || is_toolkit_library(name) || name == "nvidia-ml")
      append(options, {"--exclude", file});
  }
  return options;
}

}  // namespace cudaop::core
