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
  Options own = options_in(Tool::nvrtc, recipe.cuda_options);
  for (auto& one : own) {
    if (one.meaning() == Meaning::include_dir && starts_with(one.value, "=")) one.value.erase(0, 1);
  }
  if (last_of(own, Meaning::gpu_code) == nullptr)
    add("-arch", (target.code == Code::machine ? "sm_" : "compute_") + compact(target.arch));
  if (last_of(own, Meaning::standard) == nullptr) add("-std", "c++17");
  // NVRTC's own cache would only repeat ours, and starts the driver to do so.
  if (!(nvrtc.version < Version{12, 9, 0})) add("--no-cache", "");
  for (const auto& folder : recipe.include_dirs) add("-I", folder.string());
  for (const auto& folder : recipe.system_include_dirs) add("-I", folder.string());
  if (recipe.build_type == BuildType::debug) add("-G", "");
  if (recipe.build_type == BuildType::rel_with_deb_info) add("-lineinfo", "");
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

std::string heavy_start_of(std::string_view code) {
  std::size_t end = 0;
  bool is_heavy = false;
  for (std::size_t at = 0, next = 0; (next = code.find('\n', at)) != std::string_view::npos;
       at = next + 1) {
    const std::string_view line = trim(code.substr(at, next - at));
    if (ends_with(line, "\\") || contains(line, "/*")) break;
    if (line.empty() || starts_with(line, "//")) continue;
    if (!starts_with(line, "#include <")) break;
    for (const char* name :
         {"<cub/", "<cute/", "<cutlass/", "<thrust/", "<cuda/", "<cooperative_groups"})
      is_heavy = is_heavy || contains(line, name);
    end = next + 1;
  }
  return std::string(code.substr(0, is_heavy ? end : 0));
}

}  // namespace cudaop::core
