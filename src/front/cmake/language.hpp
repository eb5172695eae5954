#pragma once

#include "discover/search.hpp"
#include "front/cmake/description.hpp"
#include "model/toolchain.hpp"

namespace cudaop::core {

/// What CMake needs to enable its CUDA language on a toolchain.
struct CMakeLanguage {
  /// The toolchain's CUDA half, through its view if it has one.
  Cuda cuda;
  /// What nvcc needs beyond its host compiler to pass CMake's detection.
  std::string detection_flags;
  /// Changes whenever the detection could give another answer.
  std::string key;
  /// CMake's own CMakeCUDACompiler.cmake. Empty if CMake must detect within the project.
  std::string detected;
};

/// Whether the variable can change what the detection finds, and so must be in `project`. A regular
/// expression of CMake's.
std::string detection_variables();

/// Has the project's CMake detect the compiler in a project of its own, unless the answer is
/// remembered.
CMakeLanguage prepare_cmake_language(const Description& project, const Toolchain& toolchain,
                                     const Driver& driver, const Search& search);

/// Variables of CMake's CUDA language that older releases of CMake leave unset, as NAME=VALUE.
Strings language_supplement(const Cuda& cuda);

/// The rule with which CMake writes, for a CUDA source, a command that clangd can read.
std::string editor_rule(const Cuda& cuda, const Path& own_headers);

/// A regular expression for those of nvcc's words that clangd needs and can read: the options of
/// the preprocessor, and the paths that follow some of them.
inline constexpr const char* editor_words =
    "^(-[DU].|-I|-include|-isystem|-std=|[^-:=]*[./][^=]*$|SHELL:-([DUI]|include|isystem) ?[^ ]+$)";

}  // namespace cudaop::core
