#include "plan/compile_parts.hpp"

#include "command/render.hpp"
#include "plan/movable.hpp"

namespace cudaop::core {

void avoid_unique_symbols(Options& options, const HostCompiler& compiler) {
  // First, so that the user's -fgnu-unique counts.
  if (compiler.family == CompilerFamily::gcc)
    options.insert(options.begin(), option(Tool::host, "-f", "no-gnu-unique"));
}

Strings build_type_options(const Recipe& recipe) {
  if (recipe.keeps_asserts) return {"-O3"};
  switch (recipe.build_type) {
    case BuildType::debug:
      return {"-g"};
    case BuildType::release:
      return {"-O3", "-DNDEBUG"};
    case BuildType::rel_with_deb_info:
      return {"-O2", "-g", "-DNDEBUG"};
    case BuildType::min_size_rel:
      return {"-Os", "-DNDEBUG"};
    case BuildType::none:
      break;
  }
  return {};
}

Options preprocessor_options(Tool tool, const Recipe& recipe, const CompileUsage& usage,
                             const Paths& implicit) {
  Options options;
  Paths own = recipe.include_dirs;
  remove_repeats(own);
  for (const auto& folder : own) options.push_back(option(tool, "-I", folder.string()));
  Paths system = recipe.system_include_dirs;
  append(system, usage.system_include_dirs);
  remove_repeats(system);
  for (const auto& folder : system) {
    if (!has(implicit, folder)) options.push_back(option(tool, "-isystem", folder.string()));
  }
  for (const auto* definitions : {&usage.definitions, &recipe.definitions}) {
    for (const auto& definition : *definitions) options.push_back(option(tool, "-D", definition));
  }
  return options;
}

void drop_placement(Options& user, Tool tool, Strings& warnings) {
  for (const Meaning meaning : {Meaning::output, Meaning::depfile_name}) {
    for (const auto& one : take_options(user, meaning))
      add_once(warnings, "the option " + quote(join(spell(tool, {one}), " ")) +
                             " is ignored; -o and --depfile of `cudaop build` name an op's files");
  }
  for (const Meaning meaning :
       {Meaning::depfile, Meaning::depfile_without_system_headers, Meaning::depfile_form})
    take_options(user, meaning);
  user = options_where(user, [](const Option& one) {
    return one.meaning() != Meaning::product || one.spec->ending != ".o";
  });
}

Compile new_compile(Tool tool, const Path& compiler, const Unit& unit, Language language) {
  Compile compile;
  compile.tool = tool;
  compile.compiler = compiler;
  compile.product = option(tool, "-c");
  compile.source = unit.path;
  compile.language = language;
  compile.depfile.emplace();
  return compile;
}

bool needs_lasting_output(const Options& options) {
  return first_with(options, effect::writes_files | effect::records_output) != nullptr;
}

Paths folders_to_hide(const Toolchain& toolchain) {
  Paths folders = InstallFolders(install_folders_of(toolchain)).all();
  append(folders, foreign_headers(toolchain));
  return folders;
}

Paths foreign_headers(const Toolchain& toolchain) {
  return compile_usage({}, toolchain).system_include_dirs;
}

}  // namespace cudaop::core
