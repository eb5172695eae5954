#include "plan/kernel.hpp"

#include "model/request.hpp"

namespace cudaop::core {

Step plan_kernel(const Recipe& recipe, const std::string& expression, const Toolkit& nvrtc,
                 Target target) {
  Step step;
  step.kind = Step::Kind::kernel;
  step.command = {nvrtc.nvcc->path.string()};
  const Strings& own = recipe.cuda_options;
  if (!names_architectures(own))
    step.command.push_back((target.code == Code::machine ? "-arch=sm_" : "-arch=compute_") +
                           compact(target.arch));
  if (std::none_of(own.begin(), own.end(),
                   [](const std::string& option) { return contains(option, "-std="); }))
    step.command.emplace_back("-std=c++17");
  // NVRTC's own cache would only repeat ours, and starts the driver to do so.
  if (!(nvrtc.version < Version{12, 9, 0})) step.command.emplace_back("--no-cache");
  for (const auto& folder : recipe.include_dirs) step.command.push_back("-I" + folder.string());
  for (const auto& definition : recipe.definitions) step.command.push_back("-D" + definition);
  for (const auto& option : own)
    step.command.push_back(replace_all(option, "--include-path=", "-I"));
  // Leaves out the declarations of textures, surfaces and the device runtime.
  if (!(nvrtc.version < Version{12, 4, 0})) step.shortcuts = {"--minimal"};
  step.inputs = {recipe.sources.at(0).path};
  step.trailing = {expression};
  step.identity = {nvrtc.identity};
  locate_inputs(step, step.command, nvrtc.include_dirs, {});
  step.path_options.clear();
  for (const auto& folder : nvrtc.include_dirs) step.command.push_back("-I" + folder.string());
  return step;
}

}  // namespace cudaop::core
