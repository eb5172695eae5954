#pragma once

#include "discover/search.hpp"
#include "model/request.hpp"
#include "model/toolchain.hpp"

namespace cudaop::core {

/// What to do about a pair of nvcc and host compiler whose verdict is not remembered.
enum class Trials { hold, presume };

/// Selects a toolchain whose nvcc and host compiler have passed a trial compile. The verdicts, and
/// any further compilers that had to be looked for, are added to `machine`.
Selection resolve(const Request& request, Machine& machine, const Search& search,
                  Trials trials = Trials::hold);

/// Whether the selection rests on a presumed verdict.
bool awaits_trial(const Selection& selection, const Machine& machine);

/// Puts the installed framework into the request: torch, else a JAX for CUDA, else none.
Machine discover_with_any_framework(Request& request, const Search& search);

/// What a recipe asks of selection. Its architectures and cudart become orders beside `given`.
Request request_for(const Recipe& recipe, Settings given, const Environment& environment);

/// What every command with a toolchain can be told, in the user's words.
struct ToolchainOptions {
  /// Puts the options that describe the op into `recipe`, and returns what both ask of selection.
  Request request(Recipe& recipe, const Context& context) const;
  /// Those of `add_compiler_options`, for another start of the tool.
  Strings words() const;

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
