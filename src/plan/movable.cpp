#include "plan/movable.hpp"

namespace cudaop::core {
namespace {

/// nvcc hands each pass to a shell as one argument, and Linux allows 128 KiB for that.
bool fits_nvccs_shell(const Compile& compile) {
  std::size_t size = 0;
  for (const auto* options : {&compile.options, &compile.path_options}) {
    for (const auto& one : *options) size += one.name().size() + one.value.size() + 4;
  }
  return size < std::size_t{112} << 10;
}

}  // namespace

Option hide_folder(const Path& folder) {
  return option(Tool::host, "-ffile-prefix-map=", folder.string() + "/=");
}

void make_movable(Compile& compile, const Paths& foreign) {
  if (first_with(compile.options, effect::records_paths | effect::writes_files) != nullptr) return;
  compile.movable_dirs = {compile.source.parent_path()};
  for (const auto& folder : values_of(compile.options, Meaning::include_dir)) {
    if (starts_with(folder, "/")) add_once(compile.movable_dirs, folder);
  }
  if (compile.tool == Tool::nvrtc) return;

  // The last matching option counts, so inner folders come last. "=" would end the folder's name.
  Paths hidden = compile.movable_dirs;
  append(hidden, foreign);
  sort_unique(hidden);
  for (const auto& folder : hidden) {
    if (folder != "/" && !contains(folder.string(), "="))
      compile.path_options.push_back(hide_folder(folder));
  }
  if (compile.tool == Tool::nvcc && !fits_nvccs_shell(compile)) {
    compile.movable_dirs.clear();
    compile.path_options.clear();
  }
}

}  // namespace cudaop::core
