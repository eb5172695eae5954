#pragma once

#include "model/recipe.hpp"
#include "model/toolchain.hpp"

namespace cudaop::core {

/// One CUDA source of a CMake target, or with several sources its device link.
struct CMakeJob {
  Recipe recipe;
  Strings launcher;
  Paths objects;
};

/// Reads the lines of "key value" that cmake/detail/describe.cmake generates.
CMakeJob parse_cmake_job(std::string_view description, const Toolchain& toolchain);

/// The whole op as a recipe, for its manifest.
Recipe parse_cmake_recipe(std::string_view description, const Toolchain& toolchain);

std::string read_descriptions(const Strings& files);

}  // namespace cudaop::core
