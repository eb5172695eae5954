#include "plan/invocation.hpp"

#include "command/nvcc_text.hpp"
#include "command/render.hpp"
#include "plan/movable.hpp"

namespace cudaop::core {

Invocation plan_invocation(const Compile& compile, const Strings& launcher,
                           const Relocation& relocation) {
  Invocation invocation{compile, launcher, {}};
  if (launcher.empty()) return invocation;
  Compile& started = invocation.compile;
  // sccache places nvcc's temporary files itself.
  started.options = options_where(started.options, [](const Option& one) {
    return !one.is(Tool::nvcc, "--objdir-as-tempdir");
  });
  const Paths fixed = fixed_include_dirs(compile);
  if (!relocation.possible || compile.movable_dirs.empty() || name_of(compile.source)[0] == '-' ||
      (compile.tool == Tool::nvcc && !nvcc_takes_source(compile.source)) ||
      !std::ranges::all_of(fixed, [](const Path& path) { return path.is_absolute(); })) {
    return invocation;
  }
  invocation.folder = compile.movable_dirs[0];
  name_folders_from(invocation.folder, started);
  // sccache puts the whole path of nvcc's input into its keys, but not that of a forced include.
  if (compile.tool == Tool::nvcc && name_of(launcher[0]) == "sccache" &&
      !relocation.empty_source.empty()) {
    started.options.push_back(option(Tool::nvcc, "-include", started.source.string()));
    started.source = relocation.empty_source;
  }
  return invocation;
}

Strings render(const Invocation& invocation) {
  Strings line = invocation.launcher;
  for (const auto& word : render(invocation.compile)) {
    // ccache takes -gencode for -g, and then shares nothing between two checkouts.
    const bool mistaken = !invocation.launcher.empty() && !invocation.compile.spelling &&
                          starts_with(word, "-gencode=");
    line.push_back(mistaken ? "--generate-code" + word.substr(word.find('=')) : word);
  }
  return line;
}

}  // namespace cudaop::core
