#include "front/view/any_folder.hpp"

#include "command/depfile.hpp"
#include "command/parse_command.hpp"
#include "discover/fetched.hpp"
#include "front/depfiles.hpp"
#include "plan/movable.hpp"

namespace cudaop::core {
namespace {

/// The nearest folder that holds a Python package's build, from the working folder up.
std::optional<Path> package_around(const Path& start) {
  for (Path folder = start; folder.has_relative_path(); folder = folder.parent_path()) {
    if (is_file(folder / "setup.py") || is_file(folder / "pyproject.toml")) return folder;
  }
  return std::nullopt;
}

/// pip removes such a folder, so a line table that names another of them loses nothing.
bool is_unpacked_by_pip(const Path& package, const Context& context) {
  return starts_with(package.string(), (real_path(context.temporary_folder) / "pip-").string());
}

/// Whether paths would end up where they cannot be replaced, leaving aside -lineinfo.
bool holds_paths_for_good(const Compile& compile) {
  const bool debugs = has_debug_information(compile);
  const auto ties = [&](const Option& one) {
    const bool packs_paths =
        one.name() == "-flto" || (one.name() == "-g" && starts_with(one.value, "z"));
    return one.has(effect::writes_files | effect::records_output) || one.name() == "-G" ||
           (debugs && packs_paths);
  };
  return compile.product.spec->ending != ".o" || std::ranges::any_of(compile.options, ties);
}

bool has_line_table(const Compile& compile) {
  return has_option(compile.options, Tool::nvcc, "-lineinfo");
}

bool is_tied_to_its_folder(const Compile& compile, const Path& package, const Context& context) {
  const bool spares_line_table =
      !has_debug_information(compile) && is_unpacked_by_pip(package, context);
  return maps_paths_in(compile, {package}) || (has_line_table(compile) && !spares_line_table);
}

/// Python's headers, those of the usual packages for bindings, and a virtual environment's own.
bool holds_headers_for_python(const Path& folder) {
  return is_file(folder / "Python.h") || is_file(folder.parent_path() / "pyvenv.cfg") ||
         contains(folder.string(), "-packages/numpy/") ||
         contains(folder.string(), "-packages/pybind11/");
}

/// The framework's real `root` as the compile names it, which may be through a link.
Path as_spelled(const Path& root, const Compile& compile) {
  for (const auto& one : compile.options) {
    if (!ends_with(one.value, "/" + name_of(root) + "/include")) continue;
    if (Path spelled = Path(one.value).parent_path(); real_path(spelled) == root) return spelled;
  }
  return root;
}

Paths install_folders_for(const Compile& compile, const View& view, const Context& context) {
  Paths folders = install_folders_of(view.toolchain);
  if (const auto& framework = view.toolchain.framework)
    std::ranges::replace(folders, framework->root, as_spelled(framework->root, compile));
  const Path views = view.folder.parent_path();
  const Path nvcc = view.nvcc[0];
  append(folders, {view.folder, folder_of_downloads(context),
                   lies_in_any(nvcc, {views}) ? nvcc.parent_path().parent_path() : Path()});
  for (const auto& one : compile.options) {
    const bool is_searched =
        one.meaning() == Meaning::include_dir || one.meaning() == Meaning::other_include_dir;
    if (is_searched && holds_headers_for_python(one.value)) folders.emplace_back(one.value);
  }
  return folders;
}

/// -fmacro-prefix-map came with gcc 8 and clang 10, and a build may name another host for nvcc.
bool can_hide_folders(const Compile& compile, const HostCompiler& host) {
  const Option* named = last_of(compile.options, Meaning::host_compiler);
  return host.family != CompilerFamily::other &&
         host.version.major >= (host.family == CompilerFamily::gcc ? 8 : 10) &&
         (named == nullptr || named->value == host.path) && !has_line_table(compile);
}

/// A name of the working folder that is the same in every folder, and long enough to be overwritten
/// by the real one. Compilers take it from PWD.
std::string neutral_name(const Path& here) {
  std::string name = "/proc/self/cwd";
  while (name.size() < here.size() || name.size() < 190) {
    for (int i = 0; i < 3; ++i) name.insert(0, "/proc/self/root/proc/self/root");
  }
  return name;
}

/// `folders` has the real folder for each name. Slashes fill up what is left of the name.
void restore_folders(const Path& object, const std::map<std::string, Path>& folders) {
  const std::string before = read_file(object).value_or("");
  std::string bytes = before;
  for (const auto& [name, folder] : folders) {
    std::string padded = folder.string();
    padded.resize(name.size(), '/');
    if (contains(bytes, name)) bytes = replace_all(bytes, name, padded);
  }
  if (bytes != before) replace_file(object, bytes);
}

}  // namespace

Done stand_in_for_any_folder(const CommandLine& line, const View& view, Edits<Compile> edits,
                             const Context& context, OnMiss on_miss) {
  const auto step = step_in(line);
  const Compile* given = std::get_if<Compile>(&step);
  if (given == nullptr || given->doubt || holds_paths_for_good(*given))
    return stand_in(line, edits, context, on_miss);

  std::map<std::string, Path> real_folders;
  if (can_hide_folders(*given, view.toolchain.host)) {
    const Paths installed = install_folders_for(*given, view, context);
    edits.push_back(hide_install_folders(installed));
    for (std::size_t i = 0; i < installed.size(); ++i)
      real_folders[placeholder_for(i)] = installed[i];
  }

  Context anywhere = context;
  CommandLine relative = line;
  const Path here = real_path(".");
  if (const auto package = package_around(here);
      package && !is_tied_to_its_folder(*given, *package, context)) {
    anywhere.working_folder = neutral_name(here);
    real_folders[anywhere.working_folder.string()] = here;
    if (has_debug_information(*given))
      anywhere.environment.variables["PWD"] = anywhere.working_folder.string();
    relative = edited(line, {name_from_working_folder(*package, here)}, context.log);
    edits.push_back(let_relative_paths_move());
  }

  Done done = stand_in(relative, edits, anywhere, on_miss);
  if (!done.outcome.ok()) return done;
  if (has_debug_information(*given)) restore_folders(given->output, real_folders);
  if (given->depfile && relative != line)
    write_depfile(*given,
                  parse_depfile_of(given->tool, read_file(given->depfile->file).value_or("")));
  return done;
}

}  // namespace cudaop::core
