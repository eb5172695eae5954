#pragma once

#include <dlfcn.h>
#include <sys/file.h>

#include <cudaop/detail/loading/tool.hpp>
#include <cudaop/error.hpp>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace cudaop {

/// What to build. The fields mean what the keywords of add_cuda_op() do.
struct Recipe {
  std::string name;
  std::vector<std::string> sources = {};
  /// "none", "torch" or "jax".
  std::string framework = {};
  std::string stable_abi = {};
  std::vector<std::string> architectures = {};
  /// Their own architectures, for some of the sources.
  std::map<std::string, std::string> source_architectures = {};
  /// "auto", "static" or "shared".
  std::string cudart = {};
  bool cuda_optional = false;
  bool separable = false;
  std::vector<std::string> include_directories = {};
  std::vector<std::string> definitions = {};
  std::vector<std::string> link_libraries = {};
  std::vector<std::string> cuda_options = {};
  std::vector<std::string> cxx_options = {};
  std::vector<std::string> link_options = {};
  /// As in CMake. The default is "Release".
  std::string build_type = {};
  /// Further options of `cudaop build`, such as "--cuda-root=/opt/cuda" or "--verbose".
  std::vector<std::string> tool_options = {};
};

/// A loaded op. It stays loaded until the process ends, since its kernels may still be queued.
class Library {
 public:
  explicit Library(std::string path) : path_(std::move(path)) {
    const bool is_new = ::dlopen(path_.c_str(), RTLD_NOW | RTLD_NOLOAD) == nullptr;
    handle_ = ::dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ == nullptr)
      throw Error(Error::Kind::incompatible, std::string("cannot load the op: ") + ::dlerror());
    // The lock is never released: it tells `cudaop cache prune`, on any node, that the file is in
    // use.
    if (is_new) ::flock(::open(path_.c_str(), O_RDONLY | O_CLOEXEC), LOCK_SH | LOCK_NB);
  }

  const std::string& path() const { return path_; }

  /// A function that the op declares extern "C".
  template <typename Signature>
  Signature* function(const std::string& name) const {
    void* address = ::dlsym(handle_, name.c_str());
    if (address == nullptr) {
      throw Error(Error::Kind::input, path_ + " has no function '" + name + "'",
                  "check the name, and declare it extern \"C\"");
    }
    return reinterpret_cast<Signature*>(address);
  }

 private:
  std::string path_;
  void* handle_ = nullptr;
};

/// Builds the op unless the cache has it, and returns the library's path.
inline std::string build(const Recipe& recipe) {
  detail::Words arguments = {"build", "--framework=" + recipe.framework,
                             "--stable-abi=" + recipe.stable_abi, "--cudart=" + recipe.cudart,
                             "--build-type=" + recipe.build_type};
  arguments.emplace_back("--arch=");
  for (const auto& architecture : recipe.architectures)
    arguments.back().append(architecture).append(";");
  for (const auto& [source, list] : recipe.source_architectures) {
    arguments.push_back(std::string("--source-arch=").append(source).append("=").append(list));
  }
  if (recipe.cuda_optional) arguments.emplace_back("--cuda-optional");
  if (recipe.separable) arguments.emplace_back("--separable");
  detail::add_each(arguments, "--include=", recipe.include_directories);
  detail::add_each(arguments, "--define=", recipe.definitions);
  detail::add_each(arguments, "--link=", recipe.link_libraries);
  detail::add_each(arguments, "--cuda-option=", recipe.cuda_options);
  detail::add_each(arguments, "--cxx-option=", recipe.cxx_options);
  detail::add_each(arguments, "--link-option=", recipe.link_options);
  detail::add_each(arguments, "", recipe.tool_options);
  detail::add_loaded_libraries(arguments);
  detail::add_each(arguments, "", {"--", recipe.name});
  detail::add_each(arguments, "", recipe.sources);
  std::string path = detail::run_tool(arguments);
  path.pop_back();
  return path;
}

/// Builds the op unless the cache has it, and loads it.
inline Library load(const Recipe& recipe) { return Library(build(recipe)); }

/// Loads the packaged variant of an op in `folder` that fits this process and GPU best. If none
/// fits, it builds the shipped recipe.
inline Library load_packaged(const std::string& name, const std::string& folder,
                             std::vector<std::string> tool_options = {}) {
  detail::add_loaded_libraries(tool_options);
  detail::add_each(tool_options, "", {"--", name, folder});
  auto answer = detail::ask_tool("packaged", tool_options);
  std::string path = answer["library"];
  // The loader answers a path that it has seen with the file that was there then, so the contents
  // get a spelling of their own.
  if (::dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr) {
    std::string spelled = path;
    for (auto bits = std::stoull(answer["hash"].substr(0, 12), nullptr, 16); bits != 0; bits /= 2)
      spelled.insert(spelled.rfind('/'), bits % 2 == 0 ? "/" : "/.");
    if (::dlopen(spelled.c_str(), RTLD_NOW | RTLD_NOLOAD) == nullptr) path = spelled;
  }
  return Library(path);
}

}  // namespace cudaop
