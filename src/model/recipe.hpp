#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/path.hpp"
#include "base/version.hpp"

namespace cudaop::core {

/// A packaged op has its manifest beside it, under its own name and this.
constexpr const char* manifest_ending = ".cudaop.json";

enum class FrameworkKind { none, torch, jax };
enum class Cudart { automatic, static_library, shared_library };
enum class BuildType { none, debug, release, rel_with_deb_info, min_size_rel };
enum class Language { c, cxx, cuda };

struct Source {
  Path path;
  /// This file's own architecture list, if it has one.
  std::string architectures = {};
  /// If it has such a list, the file is built only for these among the op's architectures.
  std::string supported_architectures = {};
  /// For this file alone, after the op's: nvcc's for a CUDA source, else the host compiler's.
  Strings options = {};
};

/// What to build. It says nothing about the machine, so it means the same everywhere.
struct Recipe {
  std::string name;
  std::vector<Source> sources;
  FrameworkKind framework = FrameworkKind::none;
  bool python_module = false;
  /// The oldest torch that the op must load in, if it keeps to torch's stable ABI.
  std::optional<Version> stable_abi;
  /// The oldest Python that the module must load in, if it keeps to Python's limited API.
  std::optional<Version> abi3;
  std::string architectures;
  Cudart cudart = Cudart::automatic;
  bool cuda_optional = false;
  /// Gives an op with no CUDA source the toolkit's headers and runtime.
  bool with_cuda = false;
  bool separable = false;
  /// A program, not a library.
  bool executable = false;
  BuildType build_type = BuildType::release;
  /// Leaves NDEBUG out of the build type's options. It is so on the runtime path when nobody has
  /// named a build type. Not stored.
  bool keeps_asserts = false;
  /// The lowest C++ standard that the sources need; 0 leaves it to the planner.
  int standard = 0;
  Paths include_dirs;
  Paths system_include_dirs;
  Strings definitions;
  Strings cuda_options;
  Strings cxx_options;
  /// Files, plain names ("cublas", "m") or linker flags.
  Strings link_libraries;
  Strings link_options;
  /// The library's file name and soname, if they do not follow from `name`. Not stored.
  std::string file_name;
  /// Where objects go whose options leave other files beside them. Not stored.
  Path build_directory;
  /// Build as torch.utils.cpp_extension does, where that differs from CMake's way. Not stored.
  bool like_torch = false;
  /// Leave the static data of inline functions to be shared with all other libraries. Not stored.
  bool shares_static_data = false;
};

/// By the file's ending, in any case of letters but for .C, which is C++. Headers and the like have
/// none.
std::optional<Language> language_of(const Path& source);
/// The same for the endings that the compilers know without -x.
std::optional<Language> language_for_compilers(const Path& source);
bool is_header(const Path& source);
bool uses_cuda(const Recipe& recipe);

/// Throws if the recipe contradicts itself or holds text that no compiler can take.
void validate(const Recipe& recipe);

// Each parser throws an Error that names `setting` and the accepted values.
FrameworkKind parse_framework(const std::string& text, const std::string& setting);
Cudart parse_cudart(const std::string& text, const std::string& setting);
BuildType parse_build_type(const std::string& text, const std::string& setting);
Version parse_stable_abi(const std::string& text, const std::string& setting);
Version parse_abi3(const std::string& text, const std::string& setting);

/// A configuration of CMake in any letter case; `none` for one that the project made up.
BuildType build_type_named(const std::string& configuration);

std::string to_string(FrameworkKind framework);
std::string to_string(Cudart cudart);
std::string to_string(BuildType type);

}  // namespace cudaop::core
