#include "plan/recipe_of_commands.hpp"

#include "command/render.hpp"
#include "plan/compile_parts.hpp"
#include "plan/nvcc.hpp"

namespace cudaop::core {
namespace {

/// The options of a compile that planning would not come to by itself.
Options own_options(const Compile& compile, const ConfiguredOp& op) {
  const Toolchain& toolchain = op.toolchain;
  const CompileUsage usage = compile_usage(op.recipe, toolchain);
  Options planned = preprocessor_options(compile.tool, op.recipe, usage, {});
  append(planned, options_in(compile.tool, build_type_options(op.recipe.build_type)));
  append(planned, options_in(Tool::host, {"-fPIC"}));
  Options options = compile.options;
  if (compile.tool == Tool::nvcc && toolchain.cuda) {
    // Nobody asked for the toolchain's targets in these words, and another machine has its own.
    yield_targets(options, {{}, toolchain, true});
    if (targets_named(options) == toolchain.cuda->targets) take_options(options, Meaning::gpu_code);
    append(planned, options_in(Tool::nvcc, {"-forward-unknown-to-host-compiler"}));
    append(planned, options_in(Tool::host, toolchain.host.options));
  }
  return options_where(options, [&](const Option& one) {
    static const std::vector<Meaning> local = {Meaning::depfile_form, Meaning::language,
                                               Meaning::host_compiler};
    return !has(planned, one) && !has(local, one.meaning());
  });
}

/// What two languages share is the recipe's; the rest stays an option of its language.
void add_options(Recipe& recipe, Tool tool, const Options& options, const Options* other) {
  for (const auto& one : options) {
    const bool shared =
        other == nullptr || std::any_of(other->begin(), other->end(), [&](const auto& theirs) {
          return theirs.name() == one.name() && theirs.value == one.value;
        });
    if (one.meaning() == Meaning::include_dir) {
      add_once(recipe.include_dirs, one.value);
    } else if (one.name() == "-isystem") {
      add_once(recipe.system_include_dirs, one.value);
    } else if (one.name() == "-D" && shared) {
      add_once(recipe.definitions, one.value);
    } else if (one.meaning() == Meaning::standard) {
      const int year = standard_named(one.value).value_or(0);
      if (year < 98) recipe.standard = std::max(recipe.standard, year);
    } else if (asks_for_relocatable_code({one})) {
      recipe.separable = true;
    } else {
      append(tool == Tool::nvcc ? recipe.cuda_options : recipe.cxx_options, spell(tool, {one}));
    }
  }
}

void add_link(Recipe& recipe, const Options& link, const Toolchain& toolchain) {
  const LinkUsage usage = link_usage_with_device_runtime(recipe, toolchain);
  Strings words = {"-shared", "-fPIC"};
  for (const Strings& more :
       {usage.options, usage.libraries, build_type_options(recipe.build_type)})
    append(words, more);
  const Options planned = options_in(Tool::host, words);
  const Libraries available = available_libraries(toolchain);
  for (const auto& one : link) {
    const bool local = one.meaning() == Meaning::library_dir || starts_with(one.name(), "-rpath") ||
                       one.name() == "-soname" || contains(one.name(), "dependency-file") ||
                       name_of(one.value) == "cmake_device_link.o";
    const auto same = [&](const Option& theirs) {
      return theirs.meaning() == one.meaning() && theirs.value == one.value &&
             theirs.name() == one.name();
    };
    if (local || std::any_of(planned.begin(), planned.end(), same)) continue;
    if (one.meaning() == Meaning::library || one.meaning() == Meaning::input) {
      std::string item = one.meaning() == Meaning::input ? one.value : "-l" + one.value;
      for (const auto& [name, file] : available) {
        if (item == "-l:" + name_of(file)) item = "CudaOp::" + name;
      }
      add_once(recipe.link_libraries, item);
    } else if (one.tool() == Tool::linker ||
               (one.tool() == Tool::host && one.has(effect::links_too))) {
      append(recipe.link_options, spell(Tool::host, {one}));
    }
  }
}

}  // namespace

Recipe recipe_of_commands(const ConfiguredOp& op, const std::vector<Compile>& compiles,
                          const Options& link, Strings& warnings) {
  Recipe recipe = op.recipe;
  recipe.sources.clear();
  recipe.definitions.clear();
  recipe.cuda_options.clear();
  std::map<Tool, Options> by_tool;
  for (const auto& compile : compiles) {
    Source& source = recipe.sources.emplace_back();
    for (const auto& special : op.recipe.sources) {
      if (special.path == compile.real_source) source = special;
    }
    source.path = compile.source;
    const Options own = own_options(compile, op);
    Options& common = by_tool.emplace(compile.tool, own).first->second;
    if (own == common || language_of(compile.source) == Language::c) continue;
    warnings.push_back(name_of(compile.source) +
                       " has options of its own, but a build from the packaged sources gives all "
                       "sources of a language the same");
    for (const auto& one : own) add_once(common, one);
  }
  for (const auto& [tool, options] : by_tool) {
    const auto other = by_tool.find(tool == Tool::nvcc ? Tool::host : Tool::nvcc);
    add_options(recipe, tool, options, other == by_tool.end() ? nullptr : &other->second);
  }
  add_link(recipe, link, op.toolchain);
  return recipe;
}

}  // namespace cudaop::core
