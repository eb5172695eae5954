#include "run/launcher.hpp"

#include "base/files.hpp"
#include "command/nvcc_text.hpp"

namespace cudaop::core {

std::optional<SharedCompile> shared_compile(const Step& step, const Strings& launcher,
                                            const Paths& named_files) {
  const auto all_absolute = [](const Paths& paths) {
    return std::all_of(paths.begin(), paths.end(),
                       [](const Path& path) { return path.is_absolute(); });
  };
  // Through a link, ".." would lead elsewhere.
  if (launcher.empty() || step.movable_dirs.empty() ||
      real_path(step.movable_dirs[0]) != step.movable_dirs[0] ||
      name_of(step.inputs[0])[0] == '-' || !all_absolute(step.fixed_dirs) ||
      !all_absolute(named_files)) {
    return std::nullopt;
  }
  SharedCompile shared{seen_from_source(step), step.movable_dirs[0]};
  // sccache puts the whole path of nvcc's input into its keys, but not that of a forced include.
  const Path empty = own_prefix() / "include/cudaop/detail/empty.cu";
  if (step.kind == Step::Kind::cuda_compile && name_of(launcher[0]) == "sccache" &&
      is_file(empty) && nvcc_takes_source(empty)) {
    append(shared.step.command, {"-include", shared.step.inputs[0].string()});
    shared.step.inputs[0] = empty;
  }
  return shared;
}

Paths SharedCompile::whole_paths(const Paths& read, const Step& original) const {
  Paths whole;
  for (const auto& file : read) {
    whole.push_back(file.is_absolute() ? file : absolute_path(folder / file));
    for (std::size_t i = 1; i < step.movable_dirs.size(); ++i) {
      const std::string& relative = step.movable_dirs[i].string();
      if (is_within(file.string(), relative))
        whole.emplace_back(original.movable_dirs[i].string() +
                           file.string().substr(relative.size()));
    }
  }
  return whole;
}

}  // namespace cudaop::core
