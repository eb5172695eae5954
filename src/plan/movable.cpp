#include "plan/movable.hpp"

namespace cudaop::core {
namespace {

/// nvcc hands each pass to a shell as one argument, and gcc all options to its helpers in one
/// variable. Linux allows 128 KiB for either.
bool fits_one_string(const Compile& compile) {
  std::size_t size = 0;
  for (const auto* options : {&compile.options, &compile.path_options}) {
    for (const auto& one : *options) size += one.name().size() + one.value.size() + 6;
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
  Paths folders = {parent_or_here(compile.source)};
  for (const auto& folder : values_of(compile.options, Meaning::include_dir)) {
    if (starts_with(folder, "/") == (spelled == Spelled::absolute)) folders.emplace_back(folder);
  }
  remove_repeats(folders);
  return folders;
}

bool names_a_place(const Option& one) {
  static const std::vector<Meaning> meanings = {Meaning::input,        Meaning::output,
                                                Meaning::include_dir,  Meaning::forced_include,
                                                Meaning::depfile_name, Meaning::other_include_dir};
  return has(meanings, one.meaning());
}

}  // namespace

bool maps_paths_in(const Compile& compile, const Paths& folders) {
  return std::ranges::any_of(compile.options, [&](const Option& one) {
    const std::string from = one.value.substr(0, one.value.find('='));
    const auto overlaps = [&](const Path& folder) {
      return starts_with(folder.string(), from) || is_within(from, folder.string());
    };
    return contains(one.name(), "prefix-map") &&
           (!starts_with(from, "/") || std::ranges::any_of(folders, overlaps));
  });
}

void make_movable(Compile& compile, const Paths& foreign) {
  if (first_with(compile.options, effect::records_paths | effect::writes_files) != nullptr) return;
  const Paths own = own_folders(compile, Spelled::absolute);
  if (compile.tool == Tool::nvrtc) {
    compile.movable_dirs = own;
    return;
  }
  Strings hidden = to_strings(own);
  append(hidden, to_strings(foreign));
  // Our maps would override the user's.
  if (maps_paths_in(compile, {hidden.begin(), hidden.end()})) return;

  // The last matching option counts, so inner folders come last. "=" would end the folder's name.
  const auto can_hide = [](const Path& folder) {
    return folder.string() != "/" && !contains(folder.string(), "=");
  };
  sort_unique(hidden);
  for (const auto& folder : hidden) {
    if (can_hide(folder)) compile.path_options.push_back(hide_folder(folder));
  }
  if (!fits_one_string(compile)) return compile.path_options.clear();
  if (std::ranges::all_of(own, can_hide)) compile.movable_dirs = own;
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
