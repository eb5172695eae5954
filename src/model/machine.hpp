#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "arch/arch.hpp"
#include "base/version.hpp"
#include "model/recipe.hpp"
#include "model/settings.hpp"

namespace cudaop::core {

struct Nvcc {
  /// The real file, behind any link or wrapper.
  Path path;
  Version version;
  /// Sorted, with the suffixed ones.
  std::vector<Arch> architectures;
  /// The C++ standards, as 17 and 20.
  std::vector<int> standards;
  /// The folders that nvcc searches unasked.
  Paths include_dirs;
  Paths library_dirs;
  /// For messages: NVRTC can stand in its place.
  std::string name = "nvcc";
};

/// Libraries by their short names: "cublas", "cudart_static", "driver".
using Libraries = std::map<std::string, Path>;

enum class Layout { installer, conda, wheels, distribution, hpc_sdk, components };

/// A set of folders, which need not share a root.
struct Toolkit {
  Path root;
  Layout layout = Layout::installer;
  /// nvcc's version, or without one the runtime's.
  Version version;
  std::optional<Nvcc> nvcc;
  Paths include_dirs;
  Libraries libraries;
  /// The folder under "targets" that a cross build uses.
  std::string cross_target;
  /// Unknown if the runtime's headers are missing.
  Version header_version;
  bool has_crt = false;
  bool has_cccl = false;
  /// The newest major versions that crt/host_config.h allows; 0 if it does not say.
  int newest_gcc = 0;
  int newest_clang = 0;
  /// The installed wheels that nvcc is made of, by package name.
  std::map<std::string, Version> wheels;
  /// Changes whenever the toolkit does.
  std::string identity;
};

struct Hiprtc {
  Path library;
  /// ROCm's headers, if they lie beside it.
  Paths include_dirs;
  /// Changes whenever it or the compiler behind it does.
  std::string identity;
};

enum class CompilerFamily { gcc, clang, other };

struct HostCompiler {
  Path path;
  /// The words that followed it in its setting, as in CXX="g++ -m64".
  Strings options;
  CompilerFamily family = CompilerFamily::other;
  Version version;
  /// The processor that it compiles for.
  std::string cpu;
  Paths include_dirs;
  std::string identity;
};

/// How strongly the user asked for something.
enum class Standing { order, hint, found };

template <typename Thing>
struct Candidate {
  /// The setting or the kind of place that led to it, with the path as given there.
  Setting origin;
  Standing standing = Standing::found;
  Thing thing;
  /// Why it could not even be examined; empty if it could.
  std::string failure;
  /// No setting named it: it is what the plain name finds on PATH.
  bool is_default = false;
  /// A compiler that was named as nvcc's host, and not for C++ sources.
  bool only_for_nvcc = false;
  /// The downloaded compiler, which cannot see the system's headers and libraries.
  bool is_last_resort = false;
  /// It was found through a script on PATH whose options would be lost.
  bool behind_adding_script = false;
};

struct Gpu {
  std::string name;
  std::string uuid;
  Arch capability;
  std::uint64_t memory = 0;
  /// Differs from `uuid` for a MIG device.
  std::string whole_uuid = {};
};

enum class DriverState { absent, stub, broken, working, not_asked };

struct Driver {
  DriverState state = DriverState::absent;
  Path path;
  /// The newest CUDA that it supports.
  Version version;
  /// What is wrong with a broken one.
  std::string failure;
  /// As CUDA_VISIBLE_DEVICES shows them.
  std::vector<Gpu> gpus;
};

/// A shared libcudart.
struct SharedCudart {
  Path path;
  std::string soname;
  Version version;
};

struct Python {
  Path executable;
  /// Empty without the development headers.
  Path include_dir;
  std::string module_suffix;
  Paths search_path;

  /// pip, uv and build give their temporary environments these names.
  bool is_isolated_build() const {
    return std::ranges::any_of(search_path, [](const Path& folder) {
      return contains(folder.string(), "build-env-") || contains(folder.string(), "/builds-v0/");
    });
  }

  /// Whether it loads modules made for the limited API of that version. Only CPython with its
  /// global lock does, whose suffix reads ".cpython-312-x86_64-linux-gnu.so".
  bool has_abi3(const Version& version) const {
    const std::string_view rest = line_after(module_suffix, ".cpython-3").value_or("");
    return parse_integer(rest.substr(0, rest.find_first_of("-d"))).value_or(0) >= version.minor;
  }
};

struct Framework {
  FrameworkKind kind = FrameworkKind::none;
  Version version;
  Path root;
  /// Unknown if it was built without CUDA.
  Version cuda;
  std::optional<SharedCudart> cudart;
  Paths include_dirs;
  /// What an op must define to share types with the framework's own bindings.
  Strings definitions;
  /// The folder of the libraries that its own need, if they lie outside it, as conda's do.
  Path outer_library_dir;
  /// The headers and libraries of the CUDA wheels that it brought along.
  Paths cuda_include_dirs;
  Libraries cuda_libraries;
  /// The version of XLA's FFI that jaxlib speaks.
  Version ffi;
  bool cxx11_abi = true;
  int standard = 17;
  /// What its own kernels were built for, if known.
  std::vector<Arch> architectures;
  std::string identity;
};

/// The verdict of a real compile with one nvcc and one host compiler.
struct Trial {
  bool passed = false;
  std::string output;
};

/// Everything that was found, and nothing that was decided.
struct Machine {
  /// The processor to build for, and whether it differs from this machine's.
  std::string cpu;
  bool cross = false;
  Version glibc;
  /// The folder that holds CudaOp's own headers; empty if the tool is not installed.
  Path own_headers;
  /// In the order of preference.
  std::vector<Candidate<Toolkit>> toolkits;
  Strings places_searched;
  std::vector<Candidate<HostCompiler>> compilers;
  Driver driver;
  std::vector<SharedCudart> loaded_cudarts;
  std::optional<Python> python;
  std::optional<Framework> framework;
  /// Why `python` or the requested `framework` is missing.
  std::string python_failure;
  /// By `trial_key`.
  std::map<std::string, Trial> trials;
};

inline std::string trial_key(const Toolkit& toolkit, const HostCompiler& compiler) {
  return toolkit.identity + "+" + compiler.identity;
}

/// "g++ 12.2.0 (/usr/bin/g++)"
inline std::string describe(const HostCompiler& compiler) {
  if (compiler.family == CompilerFamily::other) return compiler.path.string();
  return (compiler.family == CompilerFamily::gcc ? "g++ " : "clang++ ") +
         to_string(compiler.version) + " (" + compiler.path.string() + ")";
}

/// "torch 2.11 (CUDA 13.0)"
inline std::string describe(const Framework& framework) {
  return to_string(framework.kind) + " " + to_string(framework.version) +
         (framework.cuda.known() ? " (CUDA " + major_minor(framework.cuda) + ")"
                                 : " (without CUDA)");
}

}  // namespace cudaop::core
