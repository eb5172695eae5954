#include "plan/kernel.hpp"

#include "command/parse_options.hpp"
#include "plan/movable.hpp"

namespace cudaop::core {

KernelCompile plan_kernel(const Recipe& recipe, const std::string& expression, const Toolkit& nvrtc,
                          Target target) {
  KernelCompile kernel{{Tool::nvrtc, nvrtc.nvcc->path, option(Tool::nvcc, "-cubin"),
                        recipe.sources.at(0).path, Language::cuda},
                       expression,
                       {}};
  Compile& compile = kernel.compile;
  const auto add = [&](std::string_view name, const std::string& value) {
    compile.options.push_back(option(Tool::nvrtc, name, value));
  };
  const Options own = options_in(Tool::nvrtc, recipe.cuda_options);
  if (last_of(own, Meaning::gpu_code) == nullptr)
    add("-arch", (target.code == Code::machine ? "sm_" : "compute_") + compact(target.arch));
  if (last_of(own, Meaning::standard) == nullptr) add("-std", "c++17");
  // NVRTC's own cache would only repeat ours, and starts the driver to do so.
  if (!(nvrtc.version < Version{12, 9, 0})) add("--no-cache", "");
  for (const auto& folder : recipe.include_dirs) add("-I", folder.string());
  for (const auto& definition : recipe.definitions) add("-D", definition);
  append(compile.options, own);
  // Leaves out the declarations of textures, surfaces and the device runtime.
  if (!(nvrtc.version < Version{12, 4, 0})) kernel.shortcuts = {option(Tool::nvrtc, "--minimal")};
  compile.identity = {nvrtc.identity};
  make_movable(compile, {});
  compile.builtin_dirs = nvrtc.include_dirs;
  for (const auto& folder : nvrtc.include_dirs) add("-I", folder.string());
  return kernel;
}

}  // namespace cudaop::core
