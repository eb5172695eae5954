#include "front/view/any_folder.hpp"

#include "command/depfile.hpp"
#include "command/parse_command.hpp"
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

bool has_debug_information(const Compile& compile) {
  return std::ranges::any_of(compile.options, [](const Option& one) { return one.name() == "-g"; });
}

/// pip removes such a folder, so a line table that names another of them loses nothing.
bool is_unpacked_by_pip(const Path& package, const Context& context) {
  return starts_with(package.string(), (real_path(context.temporary_folder) / "pip-").string());
}

/// Whether the paths would end up where they cannot be replaced, or the build has its own plans.
bool is_tied_to_its_folder(const Compile& compile, const Path& package, const Context& context) {
  const bool debugs = has_debug_information(compile);
  const auto ties = [&](const Option& one) {
    if (one.name() == "-lineinfo") return debugs || !is_unpacked_by_pip(package, context);
    const bool packs_paths =
        one.name() == "-flto" || (one.name() == "-g" && starts_with(one.value, "z"));
    return one.has(effect::writes_files | effect::records_output) || one.name() == "-G" ||
           (debugs && packs_paths);
  };
  return compile.product.spec->ending != ".o" || maps_paths_in(compile, {package}) ||
         std::ranges::any_of(compile.options, ties);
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

void restore_folder(const Path& object, const std::string& neutral, const Path& here) {
  std::string padded = here.string();
  padded.resize(neutral.size(), '/');
  if (const auto bytes = read_file(object); bytes && contains(*bytes, neutral))
    replace_file(object, replace_all(*bytes, neutral, padded));
}

}  // namespace

Done stand_in_for_any_folder(const CommandLine& line, Edits<Compile> edits, const Context& context,
                             OnMiss on_miss) {
  const Path here = real_path(".");
  const auto package = package_around(here);
  const auto step = step_in(line);
  const Compile* given = std::get_if<Compile>(&step);
  if (!package || given == nullptr || given->doubt ||
      is_tied_to_its_folder(*given, *package, context))
    return stand_in(line, edits, context, on_miss);

  Context anywhere = context;
  anywhere.working_folder = neutral_name(here);
  if (has_debug_information(*given))
    anywhere.environment.variables["PWD"] = anywhere.working_folder.string();
  const CommandLine relative =
      edited(line, {name_from_working_folder(*package, here)}, context.log);
  edits.push_back(let_relative_paths_move());
  Done done = stand_in(relative, edits, anywhere, on_miss);
  if (!done.outcome.ok()) return done;
  if (has_debug_information(*given))
    restore_folder(given->output, anywhere.working_folder.string(), here);
  if (given->depfile && relative != line)
    write_depfile(*given,
                  parse_depfile_of(given->tool, read_file(given->depfile->file).value_or("")));
  return done;
}

}  // namespace cudaop::core
