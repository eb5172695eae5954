#pragma once

#include <atomic>
#include <cstdio>
#include <cudaop/detail/softlink/library_places.hpp>
#include <cudaop/error.hpp>
#include <mutex>
#include <utility>

// Libraries that are opened on first use, so that an op loads where they are missing.
// This header also works on Windows. See docs/reference/runtime.md.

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
    throw Error(
        Error::Kind::incompatible, "cannot load " + options_.name + ": " + failure_,
        "install " + options_.files.at(0) + ", or add its folder to " + detail::loader_variable);
  }

  std::string path() const {
    require();
    return detail::library_file(handle_);
  }

  /// The first of these functions that it has, or null. Throws if it is mandatory and absent.
  void* find(const std::vector<std::string>& names) const {
    if (options_.optional && !available()) return nullptr;
    require();
    for (const auto& name : names) {
      if (void* address = detail::library_function(handle_, options_.prefix + name)) return address;
    }
    return nullptr;
  }

  const Options& options() const { return options_; }

 private:
  bool try_loaded() const {
    for (const auto& file : options_.files) {
      handle_ = detail::open_loaded_library(file);
      if (handle_ != nullptr) return true;
    }
    return false;
  }

  bool try_folders(const detail::Words& folders) const {
    for (const auto& file : options_.files) {
      for (const auto& folder : folders) {
        if (try_file(folder.empty() ? file : folder + "/" + file)) return true;
      }
    }
    return false;
  }

  bool try_file(const std::string& path) const {
    std::string reason;
    handle_ = detail::open_library(path, reason);
    if (handle_ != nullptr) return true;
    // A file that is there but cannot be loaded says more than all the places where there is none.
    const bool is_bare = path.find('/') == std::string::npos;
    if ((!is_bare && detail::path_exists(path)) ||
        (failure_.empty() && (is_bare || !pinned().empty())))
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
    if (!pin.empty()) return detail::folder_exists(pin) ? try_folders({pin}) : try_file(pin);
    if (try_loaded()) return true;
    if (options_.name == "hip" || options_.name == "hiprtc") {
      // The order of the folders counts before that of the releases.
      const detail::Words folders = detail::rocm_folders();
      return std::any_of(folders.begin(), folders.end(),
                         [&](const std::string& folder) { return try_folders({folder}); });
    }
    static const char here = 0;
    return try_folders(detail::wheel_folders()) || try_folders(detail::toolkit_folders(&here)) ||
           try_folders(detail::loader_folders()) || try_folders(detail::driver_folders());
  }

  /// NVRTC opens a part of itself by name alone, which finds the one beside it only once it is
  /// loaded.
  void open_nvrtc_builtins() const {
    detail::Words parts;
    detail::add_entries(parts, detail::folder_of(detail::library_file(handle_)),
                        detail::on_windows ? "nvrtc-builtins64_" : "libnvrtc-builtins.so.", "");
    std::string reason;
    for (const auto& part : parts) detail::open_library(part, reason);
  }

  void open() const {
    if (search()) {
      if (options_.name == "nvrtc") open_nvrtc_builtins();
    } else if (options_.optional) {
      std::fprintf(stderr, "cudaop: warning: going on without %s: %s\n", options_.name.c_str(),
                   failure_.c_str());
    }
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

// The ready-made libraries. Their functions are named without the prefixes cu, nvml, nvrtc and
// hiprtc.

inline SoftLibrary::Options driver_options() {
  return {"driver", {detail::on_windows ? "nvcuda.dll" : "libcuda.so.1"}, "cu"};
}

inline SoftLibrary::Options nvml_options() {
  return {"nvml", {detail::on_windows ? "nvml.dll" : "libnvidia-ml.so.1"}, "nvml", true};
}

/// For a runtime version written as CUDA does: 13000 is 13.0.
inline SoftLibrary::Options nvrtc_options(int runtime_version) {
  const std::string major = std::to_string(runtime_version / 1000);
  // One file serves a whole major version, or for CUDA 11 all from 11.2.
  const std::string file = detail::on_windows
                               ? "nvrtc64_" + major + (major == "11" ? "2" : "0") + "_0.dll"
                               : "libnvrtc.so." + major + (major == "11" ? ".2" : "");
  return {"nvrtc", {file}, "nvrtc"};
}

inline const SoftLibrary& driver() {
  static const SoftLibrary library(driver_options());
  return library;
}

inline const SoftLibrary& nvml() {
  static const SoftLibrary library(nvml_options());
  return library;
}

namespace detail {

/// What a runtime answers, as `per_major` times the major version plus `per_minor` times the minor.
inline int runtime_version(const SoftLibrary& library, int per_major, int per_minor) {
  int version = 0;
  if (!library.available() || SoftFunction<int(int*)>(library, "RuntimeGetVersion")(&version) == 0)
    return version;
  // Some runtimes answer only where there is a driver, but their files are named after the version.
  const std::string name = real_file_name(library.path());
  int major = 0;
  int minor = 0;
  std::sscanf(name.c_str(), on_windows ? "%*[^_]_%2d%d" : "%*[^.].so.%d.%d", &major, &minor);
  return per_major * major + per_minor * minor;
}

}  // namespace detail

/// The version of the shared CUDA runtime on this machine, whatever this code links; 0 without one.
inline int installed_runtime_version() {
  static const SoftLibrary library(
      {"cudart",
       detail::on_windows ? detail::Words{"cudart64_13.dll", "cudart64_12.dll", "cudart64_110.dll"}
                          : detail::Words{"libcudart.so.13", "libcudart.so.12", "libcudart.so.11.0",
                                          "libcudart.so"},
       "cuda"});
  return detail::runtime_version(library, 1000, 10);
}

#ifndef _WIN32
/// For a runtime version written as HIP does: 50221153 is 5.2. With 0, any release.
inline SoftLibrary::Options hiprtc_options(int runtime_version = 0) {
  const int major = runtime_version / 10000000;
  detail::Words files = {"libhiprtc.so.7", "libhiprtc.so.6", "libamdhip64.so.5",
                         "libamdhip64.so.4"};
  if (runtime_version != 0) {
    files = {major > 5    ? "libhiprtc.so." + std::to_string(major)
             : major == 5 ? "libamdhip64.so.5"
                          : "libamdhip64.so.4"};
  }
  return {"hiprtc", files, "hiprtc"};
}

/// The version of AMD's HIP runtime on this machine; 0 without one.
inline int installed_hip_version() {
  static const SoftLibrary library({"hip",
                                    {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                     "libamdhip64.so.4", "libamdhip64.so"},
                                    "hip"});
  return detail::runtime_version(library, 10000000, 100000);
}

/// The hiprtc that belongs to that runtime. One that is pinned is taken as it is.
inline const SoftLibrary& hiprtc() {
  static const SoftLibrary library(hiprtc_options(
      detail::pinned_location(CUDAOP_PINNED, "hiprtc").empty() ? installed_hip_version() : 0));
  return library;
}
#endif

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
