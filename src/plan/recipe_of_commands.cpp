#include "plan/recipe_of_commands.hpp"

#include "command/render.hpp"
#include "plan/compile_parts.hpp"
#include "plan/nvcc.hpp"

namespace cudaop::core {
namespace {

/// The options of a compile that planning would not come to by itself. Those that are fields of
/// the recipe go there.
Options own_options(const Compile& compile, const ConfiguredOp& op, Recipe& recipe) {
  const Toolchain& toolchain = op.toolchain;
  const CompileUsage usage = compile_usage(op.recipe, toolchain);
  Options planned = preprocessor_options(compile.tool, op.recipe, usage, {});
  append(planned, options_in(compile.tool, build_type_options(recipe)));
  append(planned, options_in(Tool::host, {"-fPIC"}));
  Options options = compile.options;
  if (compile.tool == Tool::nvcc && toolchain.cuda) {
    // Nobody asked for the toolchain's targets in these words, and another machine has its own.
    yield_targets(options, {{}, toolchain, true});
    if (targets_named(options) == toolchain.cuda->targets) take_options(options, Meaning::gpu_code);
    append(planned, options_in(Tool::nvcc, {"-forward-unknown-to-host-compiler"}));
    append(planned, options_in(Tool::host, toolchain.host.options));
  }
  Options own;
  for (const auto& one : options) {
    static const std::vector<Meaning> local = {Meaning::depfile_form, Meaning::language,
                                               Meaning::host_compiler};
    const int year = one.meaning() == Meaning::standard ? standard_named(one.value).value_or(0) : 0;
    if (asks_for_relocatable_code({one})) {
      recipe.separable = true;
    } else if (year >= 17 && toolchain.framework) {
      // A later release of the framework may need a later standard.
      recipe.standard = std::max(recipe.standard, year);
    } else if (!has(planned, one) && !has(local, one.meaning())) {
      own.push_back(one);
    }
  }
  return own;
}

/// A project may have changed the flags of its build type, or may override them.
bool keeps_to_build_type(const Compile& compile, const Recipe& recipe) {
  const Options expected = options_in(compile.tool, build_type_options(recipe));
  const Options found = options_where(compile.options, [&](const Option& one) {
    return one.meaning() == Meaning::optimisation || contains(one.value, "NDEBUG") ||
           has(expected, one);
  });
  return found == expected;
}

using OptionLists = std::vector<Options*>;

/// Takes out and returns those of the options that pass `test` with which all lists begin.
template <typename Test>
Options take_common_start(const OptionLists& lists, const Test& test) {
  if (lists.empty()) return {};
  Options common = options_where(*lists[0], test);
  for (const Options* list : lists) {
    const Options own = options_where(*list, test);
    const auto same = [](const Option& a, const Option& b) {
      return a.name() == b.name() && a.value == b.value;
    };
    common.erase(std::mismatch(common.begin(), common.end(), own.begin(), own.end(), same).first,
                 common.end());
  }
  for (Options* list : lists) {
    std::size_t seen = 0;
    *list = options_where(*list,
                          [&](const Option& one) { return !test(one) || ++seen > common.size(); });
  }
  return common;
}

/// The definitions that every source has once, and does not undo.
Strings take_common_definitions(const OptionLists& lists) {
  Strings common;
  for (const auto& macro : lists.empty() ? Strings() : values_of(*lists[0], Meaning::macro)) {
    const auto names_it = [&](const Option& one) {
      return one.meaning() == Meaning::macro &&
             one.value.substr(0, one.value.find_first_of("=(")) ==
                 macro.substr(0, macro.find_first_of("=("));
    };
    if (!std::ranges::all_of(lists, [&](const Options* list) {
          const Options found = options_where(*list, names_it);
          return found.size() == 1 && found[0].name() == "-D" && found[0].value == macro;
        }))
      continue;
    common.push_back(macro);
    for (Options* list : lists) *list = options_where(*list, std::not_fn(names_it));
  }
  return common;
}

/// Moves into the recipe what all sources share, then what those of each compiler do.
void share_options(Recipe& recipe, std::vector<Options>& own) {
  OptionLists all;
  OptionLists for_nvcc;
  OptionLists for_host;
  for (std::size_t i = 0; i < own.size(); ++i) {
    all.push_back(&own[i]);
    (language_of(recipe.sources[i].path) == Language::cuda ? for_nvcc : for_host)
        .push_back(&own[i]);
  }
  for (const auto& one : take_common_start(all, [](const Option& it) { return it.name() == "-I"; }))
    recipe.include_dirs.emplace_back(one.value);
  for (const auto& one :
       take_common_start(all, [](const Option& it) { return it.name() == "-isystem"; }))
    recipe.system_include_dirs.emplace_back(one.value);
  recipe.definitions = take_common_definitions(all);
  // Without CUDA, a recipe's CUDA sources get the options for C++, and a build system's do not.
  if (recipe.cuda_optional) return;
  const auto any = [](const Option& /*one*/) { return true; };
  recipe.cuda_options = spell(Tool::nvcc, take_common_start(for_nvcc, any));
  recipe.cxx_options = spell(Tool::host, take_common_start(for_host, any));
}

void add_link(Recipe& recipe, const Options& link, const Toolchain& toolchain) {
  const LinkUsage usage = link_usage_with_device_runtime(recipe, toolchain);
  Strings words = {"-shared", "-fPIC"};
  for (const Strings& more : {usage.options, usage.libraries, build_type_options(recipe)})
    append(words, more);
  const Options planned = options_in(Tool::host, words);
  const Libraries available = available_libraries(toolchain);
  for (const auto& one : link) {
    const bool local = starts_with(one.name(), "-rpath") || one.name() == "-soname" ||
                       contains(one.name(), "dependency-file") ||
                       name_of(one.value) == "cmake_device_link.o";
    const auto same = [&](const Option& theirs) {
      return theirs.meaning() == one.meaning() && theirs.value == one.value &&
             theirs.name() == one.name();
    };
    if (local || std::ranges::any_of(planned, same)) continue;
    if (one.meaning() == Meaning::library || one.meaning() == Meaning::input) {
      std::string item = one.meaning() == Meaning::input ? one.value : "-l" + one.value;
      for (const auto& [name, file] : available) {
        if (item == "-l:" + name_of(file)) item = "CudaOp::" + name;
      }
      add_once(recipe.link_libraries, item);
    } else if (one.tool() == Tool::linker || one.meaning() == Meaning::library_dir ||
               (one.tool() == Tool::host && one.meaning() == Meaning::plain)) {
      append(recipe.link_options, spell(Tool::host, {one}));
    }
  }
}

}  // namespace

Recipe recipe_of_commands(const ConfiguredOp& op, const std::vector<Compile>& compiles,
                          const Options& link, std::string& inexact) {
  Recipe recipe = op.recipe;
  recipe.sources.clear();
  recipe.cuda_options.clear();
  for (const auto& compile : compiles) {
    if (!keeps_to_build_type(compile, recipe)) recipe.build_type = BuildType::none;
  }
  std::vector<Options> own;
  for (const auto& compile : compiles) {
    Source& source = recipe.sources.emplace_back();
    for (const auto& special : op.recipe.sources) {
      if (special.path == compile.real_source) source = special;
    }
    source.path = compile.source;
    const auto language = language_of(source.path);
    const bool usual =
        language == compile.language || (!op.toolchain.cuda && language == Language::cuda);
    if (!usual)
      inexact = name_of(source.path) + " is compiled as another language than its ending says";
    own.push_back(usual ? own_options(compile, op, recipe) : Options());
  }
  share_options(recipe, own);
  for (std::size_t i = 0; i < own.size(); ++i) {
    Source& source = recipe.sources[i];
    source.options =
        spell(language_of(source.path) == Language::cuda ? Tool::nvcc : Tool::host, own[i]);
  }
  add_link(recipe, link, op.toolchain);
  return recipe;
}

}  // namespace cudaop::core
