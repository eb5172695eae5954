#include "pipeline/any_folder.hpp"

#include "command/depfile.hpp"
#include "command/parse_command.hpp"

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
  return std::any_of(compile.options.begin(), compile.options.end(),
                     [](const Option& one) { return one.name() == "-g"; });
}

/// Whether the paths would end up where they cannot be replaced, or the build has its own plans.
bool is_tied_to_its_folder(const Compile& compile, const Path& package) {
  const bool debugs = has_debug_information(compile);
  return compile.product.spec->ending != ".o" ||
         std::any_of(compile.options.begin(), compile.options.end(), [&](const Option& one) {
           const bool packs_paths = one.name() == "-flto" || one.name() == "-lineinfo" ||
                                    (one.name() == "-g" && starts_with(one.value, "z"));
           return one.has(effect::writes_files | effect::records_output) || one.name() == "-G" ||
                  one.name() == "-MP" || (debugs && packs_paths) ||
                  (contains(one.name(), "prefix-map") && starts_with(one.value, package.string()));
         });
}

bool names_a_place(const Option& one) {
  static const std::vector<Meaning> meanings = {Meaning::input,        Meaning::output,
                                                Meaning::include_dir,  Meaning::forced_include,
                                                Meaning::depfile_name, Meaning::other_include_dir};
  return has(meanings, one.meaning());
}

Strings with_relative_paths(Tool tool, const Strings& command, const Path& package,
                            const Path& here) {
  Strings words = {command[0]};
  for (const auto& [spelled, options] : parse_options(tool, {command.begin() + 1, command.end()},
                                                      Values::nvcc_lists, read_options_from_disk)
                                            .arguments) {
    append(words, spelled);
    if (options.size() != 1 || !names_a_place(options[0])) continue;
    const std::string& path = options[0].value;
    if (!is_within(path, package.string()) || !ends_with(words.back(), path)) continue;
    // The part below the package keeps its spelling, since it may hold links.
    const std::string relative =
        package.lexically_relative(here).string() + path.substr(package.size());
    words.back().replace(words.back().size() - path.size(), path.size(), relative);
  }
  return words;
}

/// A name of the working folder that is the same in every folder, and long enough to be overwritten
/// by the real one. Compilers take it from PWD.
std::string neutral_name(const Path& here) {
  std::string name = "/proc/self/cwd";
  while (name.size() < here.size() || name.size() < 100) {
    for (int i = 0; i < 3; ++i) name.insert(0, "/proc/self/root/proc/self/root");
  }
  return name;
}

void restore_paths(const Compile& given, const std::string& neutral, const Path& here) {
  if (has_debug_information(given)) {
    std::string padded = here.string();
    padded.resize(neutral.size(), '/');
    if (const auto object = read_file(given.output); object && contains(*object, neutral))
      replace_file(given.output, replace_all(*object, neutral, padded));
  }
  if (!given.depfile) return;
  const std::string listed = read_file(given.depfile->file).value_or("");
  Paths files = given.tool == Tool::nvcc ? parse_nvcc_depfile(listed) : parse_depfile(listed);
  for (auto& file : files) file = absolute_path(file);
  const Option* target = last_of(given.options, Meaning::depfile_form);
  replace_file(given.depfile->file,
               format_depfile(target != nullptr ? target->value : given.output.string(), files));
}

}  // namespace

Served serve_in_any_folder(Tool tool, const Strings& command, const Context& context) {
  const Path here = real_path(".");
  const auto package = package_around(here);
  const ParsedCommand parsed =
      parse_command(tool, command, context.environment, read_options_from_disk);
  if (!package || !parsed.compile || !parsed.doubt.empty() ||
      is_tied_to_its_folder(*parsed.compile, *package))
    return serve_compile(command, context);

  const Strings words = with_relative_paths(tool, command, *package, here);
  Context anywhere = context;
  anywhere.working_folder = neutral_name(here);
  if (has_debug_information(*parsed.compile))
    anywhere.environment.variables["PWD"] = anywhere.working_folder.string();
  Served served = serve_compile(words, anywhere, true);
  Compile given = *parsed.compile;
  if (words == command) given.depfile.reset();
  if (served.outcome.ok()) restore_paths(given, anywhere.working_folder.string(), here);
  return served;
}

}  // namespace cudaop::core
