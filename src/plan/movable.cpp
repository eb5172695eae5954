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

/// The option that takes `folder` off the front of __FILE__.
Option hide_folder(const Path& folder) {
  return option(Tool::host, "-ffile-prefix-map=", folder.string() + "/=");
}

enum class Spelled { absolute, relative };

/// The source's folder, and the -I folders that are spelled that way.
Paths own_folders(const Compile& compile, Spelled spelled) {
  Paths folders = {compile.source.has_parent_path() ? compile.source.parent_path() : "."};
  for (const auto& folder : values_of(compile.options, Meaning::include_dir)) {
    if (starts_with(folder, "/") == (spelled == Spelled::absolute)) add_once(folders, folder);
  }
  return folders;
}

bool names_a_place(const Option& one) {
  static const std::vector<Meaning> meanings = {Meaning::input,        Meaning::output,
                                                Meaning::include_dir,  Meaning::forced_include,
                                                Meaning::depfile_name, Meaning::other_include_dir};
  return has(meanings, one.meaning());
}

}  // namespace

void make_movable(Compile& compile, const Paths& foreign) {
  if (first_with(compile.options, effect::records_paths | effect::writes_files) != nullptr) return;
  compile.movable_dirs = own_folders(compile, Spelled::absolute);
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

void name_folders_from(const Path& home, Compile& compile) {
  for (auto& folder : compile.movable_dirs) {
    const Path relative = folder.lexically_relative(home);
    for (auto& one : compile.options) {
      if (one.meaning() == Meaning::include_dir && one.value == folder.string())
        one.value = relative.string();
    }
    std::ranges::replace(compile.path_options, hide_folder(folder), hide_folder(relative));
    folder = relative;
  }
  compile.source = compile.source.filename();
}

Edit<CommandLine> name_from_working_folder(const Path& package, const Path& here) {
  const auto change = [=](CommandLine& line) {
    for (auto& [words, options] : line.arguments) {
      if (options.size() != 1 || !names_a_place(options[0])) continue;
      std::string& path = options[0].value;
      if (!is_within(path, package.string()) || !ends_with(words.back(), path)) continue;
      // The part below the package keeps its spelling, since it may hold links.
      const std::string relative =
          package.lexically_relative(here).string() + path.substr(package.size());
      words.back().replace(words.back().size() - path.size(), path.size(), relative);
      path = relative;
    }
  };
  return {"use relative paths", "a copy of the package then gives the same command", change};
}

Edit<Compile> let_relative_paths_move() {
  return {"make the paths movable", "the object then serves a copy of the package",
          [](Compile& compile) {
            compile.real_source = compile.source;
            compile.movable_dirs = own_folders(compile, Spelled::relative);
          }};
}

}  // namespace cudaop::core
