#pragma once

#include "op/provide.hpp"
#include "package/seal.hpp"

namespace cudaop::core {

/// What `cudaop build` is told beside the recipe.
struct BuildOrder {
  ToolchainOptions toolchain;
  KernelDevice device;
  /// "nvcc", "nvrtc" or "auto".
  std::string compiler = "nvcc";
  std::string launcher;
  /// Empty for an op that is to be loaded here, from the cache.
  std::string output;
  std::string depfile;
  std::string compile_commands;
  /// Where the sources lie that were given as text; empty if there are none.
  Path inline_folder;
  SealOptions seal;
  bool package = false;
  bool like_torch = false;
  bool dry_run = false;
  bool no_compile = false;
};

struct BuildResult {
  /// The commands are those of a dry run.
  std::variant<LoadableOp, KernelOps, std::vector<Strings>> product;
  std::string options_hash;
};

/// Completes the recipe from the order, and builds it with the compiler that suits.
BuildResult build(Recipe& recipe, BuildOrder order, const Context& context);

}  // namespace cudaop::core
