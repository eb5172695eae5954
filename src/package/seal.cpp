#include "package/seal.hpp"

#include <fcntl.h>

#include <cstring>

#include "base/error.hpp"
#include "discover/toolkit.hpp"
#include "inspect/fatbin.hpp"
#include "package/manifest.hpp"
#include "package/shipped_sources.hpp"
#include "plan/usage.hpp"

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

void rewrite_run_path(const Path& library, const DynamicInfo& info, int cuda_major,
                      const std::string& site_packages) {
  Strings entries = {"$ORIGIN"};
  for (const auto& entry : info.search_path) {
    if (contains(entry, "ORIGIN") && entry != reserved_run_path()) add_once(entries, entry);
  }
  for (const auto& file : info.needed) {
    const std::string folder = wheel_folder(short_name(file), cuda_major);
    if (!folder.empty()) add_once(entries, "$ORIGIN/" + site_packages + "/" + folder);
  }
  std::string text = join(entries, ":");
  if (info.search_path.empty() && entries.size() == 1) return;
  if (text.size() > info.search_path_size) {
    throw Error(Failure::input, library.string() + " has no room for the run path " + text,
                "in CMake, do not set CMAKE_SKIP_RPATH; in Meson, give it a build_rpath that long");
  }
  text.resize(info.search_path_size, '\0');
  const Descriptor file(::open(library.c_str(), O_WRONLY | O_CLOEXEC));
  if (::lseek(file.get(), static_cast<off_t>(info.search_path_offset), SEEK_SET) < 0 ||
      !file.write_all(text)) {
    throw Error(Failure::system, "cannot write " + library.string() + ": " + std::strerror(errno),
                "check its permissions");
  }
}

void write_cmake_package(const Path& library, const std::string& package, const std::string& op) {
  if (!std::all_of(package.begin(), package.end(), is_word_character)) {
    throw Error(Failure::input, quote(package) + " cannot be the name of a CMake package",
                "use letters, digits and '_'");
  }
  const std::string target = package + "::" + op;
  replace_file(library.parent_path() / (package + "Config.cmake"),
               "if(NOT TARGET " + target + ")\n  add_library(" + target +
                   " SHARED IMPORTED)\n  set_property(TARGET " + target +
                   " PROPERTY IMPORTED_LOCATION \"${CMAKE_CURRENT_LIST_DIR}/" +
                   cmake_escaped(name_of(library)) + "\")\nendif()\n");
}

}  // namespace

std::string reserved_run_path() {
  return "$ORIGIN/room-for-the-run-path-that-cudaop-writes-next" + std::string(200, '_') + "/" +
         std::string(250, '_');
}

void seal(const Path& library, Recipe recipe, const Toolchain& toolchain,
          const SealOptions& options, const Log& log) {
  if (options.site_packages.empty() || options.site_packages[0] == '/' ||
      contains(options.site_packages, ":")) {
    throw Error(Failure::input,
                quote(options.site_packages) + " cannot be the way to site-packages",
                "give a relative path, as in ../..");
  }
  const ElfFile file(library);
  const DynamicInfo info = file.dynamic_info();
  Manifest manifest;
  manifest.sources = make_relocatable(recipe, options.with_sources, log);
  manifest.recipe = recipe;
  manifest.library = name_of(library);
  manifest.content_hash = content_hash(file);
  manifest.cpu = toolchain.host.cpu;
  manifest.host_compiler =
      (toolchain.host.family == CompilerFamily::gcc ? "g++" : name_of(toolchain.host.path)) + " " +
      to_string(toolchain.host.version);
  manifest.cuda = toolchain.cuda ? toolchain.cuda->toolkit.version : Version{};
  manifest.shared_cudart = toolchain.cuda && toolchain.cuda->shared_cudart;
  manifest.targets = all_targets(read_fatbins(file));
  manifest.framework = toolchain.framework;
  manifest.python_suffix = module_suffix(recipe, toolchain);
  manifest.needed = info.needed;
  manifest.torch_namespaces = torch_namespaces(file);

  const std::string text = manifest_text(manifest);
  if (text.size() > largest_document) {
    throw Error(Failure::input,
                "the sources of " + recipe.name + " are larger than a manifest may be",
                "package the op without its sources");
  }
  rewrite_run_path(library, info, manifest.cuda.major, options.site_packages);
  replace_file(library.string() + manifest_ending, text);
  if (!options.cmake_package.empty())
    write_cmake_package(library, options.cmake_package, recipe.name);
  log.note("for a wheel with " + manifest.library + ": auditwheel repair " +
           join(auditwheel_options(info.needed), " "));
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
