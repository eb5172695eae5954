#pragma once

#include "command.hpp"
#include "model/request.hpp"

namespace cudaop::core {

/// The options that every command with a toolchain takes.
struct ToolchainOptions {
  /// The options write to this object, so it must stay where it is.
  void declare(Command& command);

  /// Puts the options that describe the op into `recipe`, and returns what both ask of selection.
  Request request(Recipe& recipe, const Context& context) const;

  Settings settings;
  std::string glibc;
  /// Then no compiler is downloaded before it is needed.
  bool may_be_bundled = false;
  std::string framework;
  std::string stable_abi;
  std::string abi3;
  bool python_module = false;
  bool cuda_optional = false;
  Strings loaded;
  Strings python_path;
};

}  // namespace cudaop::core
