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

Paths install_folders_of(const Toolchain& toolchain) {
  Paths folders;
  if (const auto& cuda = toolchain.cuda) {
    const Layout layout = cuda->toolkit.layout;
    const bool shares_its_root = layout == Layout::conda || layout == Layout::distribution;
    folders.push_back(shares_its_root ? cuda->nvcc().path.parent_path() : cuda->toolkit.root);
    if (layout == Layout::conda) append(folders, cuda->nvcc().include_dirs);
  }
  const Path programs = toolchain.host.path.parent_path();
  folders.push_back(programs);
  if (const Path prefix = programs.parent_path(); prefix != "/usr" && prefix != "/") {
    for (const auto& folder : toolchain.host.include_dirs) {
      if (lies_in_any(folder, {prefix}) && folder != prefix / "include") folders.push_back(folder);
    }
  }
  folders.push_back(toolchain.own_headers);
  // NVIDIA's wheels lie beside the framework, or beside CudaOp's own.
  if (const auto& framework = toolchain.framework)
    append(folders, {framework->root, framework->root.parent_path() / "nvidia"});
  else
    folders.push_back(toolchain.own_headers.parent_path().parent_path() / "nvidia");
  return folders;
}

void make_movable(Compile& compile, const Paths& installed) {
  if (first_with(compile.options, effect::records_paths | effect::writes_files) != nullptr) return;
  const Paths own = own_folders(compile, Spelled::absolute);
  if (compile.tool == Tool::nvrtc) {
    compile.movable_dirs = own;
    return;
  }
  Strings hidden = to_strings(own);
  append(hidden, to_strings(installed));
  std::erase_if(hidden, [](const std::string& folder) { return !starts_with(folder, "/"); });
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
  compile.installed = InstallFolders(installed);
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

std::string placeholder_for(std::size_t install_folder) {
  std::string name = "/cudaop-install-folder-" + std::to_string(install_folder);
  name.resize(256, '_');
  return name;
}

Edit<Compile> hide_install_folders(const Paths& installed) {
  const auto change = [installed](Compile& compile) {
    Paths folders = InstallFolders(installed).all();
    for (auto& folder : folders) {
      if (folder.size() > placeholder_for(0).size()) folder.clear();
    }
    // The last matching option counts, so inner folders come last.
    std::map<std::string, std::size_t> numbers;
    for (std::size_t i = 0; i < folders.size(); ++i) numbers.emplace(folders[i].string(), i);
    numbers.erase("");
    Paths hidden;
    for (const auto& [folder, number] : numbers) hidden.emplace_back(folder);
    if (maps_paths_in(compile, hidden) || lies_in_any(compile.source, hidden)) return;

    for (const auto& [folder, number] : numbers) {
      compile.path_options.push_back(option(Tool::host, "-fmacro-prefix-map=", folder + "/="));
      if (has_debug_information(compile))
        compile.path_options.push_back(
            option(Tool::host, "-fdebug-prefix-map=", folder + "=" + placeholder_for(number)));
    }
    if (!fits_one_string(compile)) return compile.path_options.clear();
    compile.installed = InstallFolders(folders);
  };
  return {"hide the install folders", "the object then serves the same toolchain elsewhere",
          change};
}

}  // namespace cudaop::core
