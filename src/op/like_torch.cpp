#include "op/like_torch.hpp"

#include "command/parse_command.hpp"
#include "command/parse_options.hpp"
#include "command/render.hpp"

namespace cudaop::core {

void follow_torchs_builder(Recipe& recipe, Settings& settings, const Environment& environment) {
  if (!uses_cuda(recipe)) return;
  for (const char* name : {"CC", "PYTORCH_NVCC"}) {
    if (const auto value = environment.get(name)) settings.push_back({name, *value});
  }
  if (const auto folder = environment.get("CUDA_INC_PATH"); folder && *folder != "/usr/include")
    recipe.system_include_dirs.push_back(absolute_path(*folder));
  const auto cudnn =
      environment.get("CUDNN_HOME") ? environment.get("CUDNN_HOME") : environment.get("CUDNN_PATH");
  if (!cudnn) return;
  const Path root = absolute_path(*cudnn);
  if (root != "/usr") recipe.system_include_dirs.push_back(root / "include");
  recipe.link_options.push_back("-L" +
                                (root / (is_folder(root / "lib64") ? "lib64" : "lib")).string());
}

void search_beside_inline_sources(Recipe& recipe, const Path& working_folder) {
  if (recipe.build_directory.empty() ||
      real_path(recipe.build_directory) != real_path(working_folder))
    return;
  const Options here = {option(Tool::host, "-iquote", ".")};
  for (const auto& [tool, words] :
       {std::pair(Tool::host, &recipe.cxx_options), {Tool::nvcc, &recipe.cuda_options}}) {
    const Strings first = spell(tool, here);
    words->insert(words->begin(), first.begin(), first.end());
  }
}

Strings options_from_nvcc_flags(const Strings& flags) {
  const ParsedOptions parsed =
      parse_options(Tool::nvcc, flags, Values::nvcc_lists, read_options_from_disk);
  parsed.check("correct that flag");
  return spell(Tool::nvcc, parsed.options());
}

}  // namespace cudaop::core
