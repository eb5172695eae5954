#pragma once

#include <sys/stat.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cudaop/detail/library_places.hpp>
#include <cudaop/error.hpp>
#include <mutex>
#include <utility>

// Libraries that are opened on first use, so that an op loads where they are missing.
// See docs/load-anywhere.md.

#ifndef CUDAOP_PINNED
#define CUDAOP_PINNED ""
#endif

namespace cudaop {

/// Safe to use from several threads. Once opened, it stays open.
class SoftLibrary {
 public:
  struct Options {
    /// For messages, and its name in CUDAOP_PINNED.
    std::string name;
    /// The file names that it may have, the preferred first.
    std::vector<std::string> files;
    /// Put before the name of each function.
    std::string prefix = {};
    /// Its absence is worth one warning, and its functions test as false.
    bool optional = false;
    /// The one file or folder to load it from. The default comes from CUDAOP_PINNED.
    std::string pinned = {};
  };

  explicit SoftLibrary(Options options) : options_(std::move(options)) {}

  /// Opens it if that has not been tried. Never throws for its absence.
  bool available() const {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!std::exchange(tried_, true)) open();
    return handle_ != nullptr;
  }

  /// Throws, with the loader's reason, if it is absent.
  void require() const {
    if (available()) return;
    throw Error(Error::Kind::incompatible, "cannot load " + options_.name + ": " + failure_,
                "install " + options_.files.at(0) + ", or add its folder to LD_LIBRARY_PATH");
  }

  std::string path() const {
    require();
    link_map* map = nullptr;
    ::dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map));
    return map->l_name;
  }

  /// The first of these functions that it has, or null. Throws if it is mandatory and absent.
  void* find(const std::vector<std::string>& names) const {
    if (options_.optional && !available()) return nullptr;
    require();
    for (const auto& name : names) {
      if (void* address = ::dlsym(handle_, (options_.prefix + name).c_str())) return address;
    }
    return nullptr;
  }

  const Options& options() const { return options_; }

 private:
  bool try_folders(const detail::Words& folders, int flags = 0) const {
    for (const auto& file : options_.files) {
      for (const auto& folder : folders) {
        if (try_file(folder.empty() ? file : folder + "/" + file, flags)) return true;
      }
    }
    return false;
  }

  bool try_file(const std::string& path, int flags = 0) const {
    handle_ = ::dlopen(path.c_str(), RTLD_LAZY | flags);
    const char* reason = handle_ == nullptr ? ::dlerror() : nullptr;
    if (reason == nullptr || flags != 0) return handle_ != nullptr;
    // A file that is there but cannot be loaded says more than all the places where there is none.
    struct stat status {};
    if (::stat(path.c_str(), &status) == 0 ||
        (failure_.empty() && (path.find('/') == std::string::npos || !pinned().empty())))
      failure_ = reason;
    return false;
  }

  std::string pinned() const {
    return options_.pinned.empty() ? detail::pinned_location(CUDAOP_PINNED, options_.name)
                                   : options_.pinned;
  }

  bool search() const {
    const std::string pin = pinned();
    // Containers inject their own driver, which must match their kernel module.
    if (options_.name == "driver" && (try_folders({""}) || pin.empty()))
      return handle_ != nullptr || try_folders(detail::driver_folders());
    if (!pin.empty()) {
      struct stat status {};
      return ::stat(pin.c_str(), &status) == 0 && S_ISDIR(status.st_mode) ? try_folders({pin})
                                                                          : try_file(pin);
    }
    static const char here = 0;
    return try_folders({""}, RTLD_NOLOAD) || try_folders(detail::wheel_folders()) ||
           try_folders(detail::toolkit_folders(&here)) || try_folders({""}) ||
           try_folders(detail::driver_folders());
  }

  void open() const {
    if (search() || !options_.optional) return;
    std::fprintf(stderr, "cudaop: warning: going on without %s: %s\n", options_.name.c_str(),
                 failure_.c_str());
  }

  Options options_;
  mutable std::mutex mutex_;
  mutable bool tried_ = false;
  mutable void* handle_ = nullptr;
  mutable std::string failure_;
};

template <typename Signature>
class SoftFunction;

/// A function of a SoftLibrary, looked up when it is first called or tested.
template <typename Result, typename... Parameters>
class SoftFunction<Result(Parameters...)> {
 public:
  /// Further names are alternatives, such as "Name_v2", then "Name".
  template <typename... Names>
  SoftFunction(const SoftLibrary& library, Names... names)
      : library_(library), names_{std::string(names)...} {}

  explicit operator bool() const { return address() != nullptr; }

  Result operator()(Parameters... arguments) const {
    if (const auto function = address()) return function(arguments...);
    throw Error(Error::Kind::incompatible,
                library_.path() + " has no function " + library_.options().prefix + names_.at(0),
                "install a newer " + library_.options().name);
  }

 private:
  using Pointer = Result (*)(Parameters...);

  Pointer address() const {
    if (address_.load() == nullptr) address_ = reinterpret_cast<Pointer>(library_.find(names_));
    return address_;
  }

  const SoftLibrary& library_;
  std::vector<std::string> names_;
  mutable std::atomic<Pointer> address_{nullptr};
};

#define CUDAOP_DETAIL_TEXT(name) #name

/// Calls a function that a header declares, through a SoftLibrary without a prefix, with the type
/// and the versioned name that the header gives it: CUDAOP_SOFT(cublas, cublasCreate)(&handle).
#define CUDAOP_SOFT(library, name)                                                          \
  ([]() -> const auto& {                                                                    \
    static const ::cudaop::SoftFunction<decltype(name)> function(library,                   \
                                                                 CUDAOP_DETAIL_TEXT(name)); \
    return function;                                                                        \
  }())

// The ready-made libraries. Their functions are named without the prefixes cu, nvml and nvrtc.

inline SoftLibrary::Options driver_options() { return {"driver", {"libcuda.so.1"}, "cu"}; }
inline SoftLibrary::Options nvml_options() { return {"nvml", {"libnvidia-ml.so.1"}, "nvml", true}; }

/// For a runtime version written as CUDA does: 13000 is 13.0.
inline SoftLibrary::Options nvrtc_options(int runtime_version) {
  const int major = runtime_version / 1000;
  return {"nvrtc", {"libnvrtc.so." + std::to_string(major) + (major == 11 ? ".2" : "")}, "nvrtc"};
}

inline const SoftLibrary& driver() {
  static const SoftLibrary library(driver_options());
  return library;
}

inline const SoftLibrary& nvml() {
  static const SoftLibrary library(nvml_options());
  return library;
}

/// The version of the shared CUDA runtime on this machine, whatever this code links; 0 without one.
inline int installed_runtime_version() {
  static const SoftLibrary library(
      {"cudart", {"libcudart.so.13", "libcudart.so.12", "libcudart.so.11.0", "libcudart.so"}});
  int version = 0;
  if (!library.available() ||
      SoftFunction<int(int*)>(library, "cudaRuntimeGetVersion")(&version) == 0)
    return version;
  // Some runtimes answer only where there is a driver, but their files are named after the version.
  std::array<char, PATH_MAX> file{};
  const std::string name =
      ::realpath(library.path().c_str(), file.data()) != nullptr ? file.data() : "";
  int major = 0;
  int minor = 0;
  std::sscanf(name.substr(name.rfind('/') + 1).c_str(), "libcudart.so.%d.%d", &major, &minor);
  return 1000 * major + 10 * minor;
}

#ifdef CUDART_VERSION
/// The version of the CUDA runtime that this file is compiled with.
constexpr int built_runtime_version() { return CUDART_VERSION; }

/// The NVRTC that belongs to that runtime.
inline const SoftLibrary& nvrtc() {
  static const SoftLibrary library(nvrtc_options(CUDART_VERSION));
  return library;
}
#endif

}  // namespace cudaop
