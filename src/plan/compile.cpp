#include "command/parse_options.hpp"
#include "command/render.hpp"
#include "plan/compile_parts.hpp"
#include "plan/given.hpp"
#include "plan/movable.hpp"
#include "plan/nvcc.hpp"

namespace cudaop::core {
namespace {

/// Of nvcc's options, those that still mean something when the source is compiled as C++.
Options options_for_host_alone(const Options& options) {
  Options kept = {option(Tool::host, "-x", "c++")};
  static const std::vector<Meaning> shared = {Meaning::include_dir,    Meaning::other_include_dir,
                                              Meaning::forced_include, Meaning::macro,
                                              Meaning::standard,       Meaning::optimisation};
  for (const auto& one : options) {
    if (one.tool() == Tool::host) kept.push_back(one);
    if (one.tool() == Tool::nvcc && (has(shared, one.meaning()) || one.name() == "-g"))
      append(kept, options_in(Tool::host, spell(Tool::nvcc, {one})));
  }
  return kept;
}

Compile finish_host_compile(Compile compile, const Toolchain& toolchain) {
  const HostCompiler& compiler = toolchain.cxx_compiler();
  compile.spelling.reset();
  compile.doubt.reset();
  compile.depfile.emplace();
  take_options(compile.options, Meaning::depfile_form);
  if (!needs_lasting_output(compile.options)) compile.output.clear();
  compile.identity = identity_of(toolchain, Tool::host);
  compile.builtin_dirs = compiler.include_dirs;
  compile.toolkit = toolkit_of(toolchain);
  if (compiler.family != CompilerFamily::other) make_movable(compile, folders_to_hide(toolchain));
  return compile;
}

}  // namespace

Recipe with_options_of(const Source& source, Recipe recipe, const Toolchain& toolchain) {
  if (language_of(source.path) != Language::cuda) {
    append(recipe.cxx_options, source.options);
  } else if (toolchain.cuda) {
    append(recipe.cuda_options, source.options);
  } else {
    append(recipe.cxx_options,
           spell(Tool::host, options_for_host_alone(options_in(Tool::nvcc, source.options))));
  }
  return recipe;
}

Edits<Compile> edits_for_host_source(const Toolchain& toolchain) {
  const auto as_cxx = [&toolchain](Compile& compile) {
    if (compile.tool != Tool::nvcc) return;
    compile.options = options_for_host_alone(compile.options);
    compile.tool = Tool::host;
    compile.product = option(Tool::host, "-c");
    compile.compiler = toolchain.cxx_compiler().path;
    compile.language = Language::cxx;
  };
  return {{"compile as C++", "the op is built without CUDA", as_cxx},
          {"keep static data private", "an op that is edited and loaded again must start afresh",
           [&toolchain](Compile& compile) {
             avoid_unique_symbols(compile.options, toolchain.cxx_compiler());
           }},
          {"make the paths movable", "the object is then the same from any folder",
           [&toolchain](Compile& compile) { compile = finish_host_compile(compile, toolchain); }}};
}

Compile plan_compile(const Recipe& recipe, const Toolchain& toolchain, const Unit& unit,
                     Strings& warnings) {
  const auto language = language_of(unit.path);
  if (language == Language::cuda && toolchain.cuda)
    return plan_cuda_compile(recipe, toolchain, unit, warnings);

  const bool is_c = language == Language::c;
  const CompileUsage usage = compile_usage(recipe, toolchain);
  Options user = options_where(options_in(Tool::host, recipe.cxx_options), [&](const Option& one) {
    return one.meaning() != Meaning::standard || contains(one.value, "++") != is_c;
  });
  drop_placement(user, Tool::host, warnings);

  Compile compile = new_compile(Tool::host, toolchain.cxx_compiler().path, unit,
                                is_c ? Language::c : Language::cxx);
  Strings words = toolchain.cxx_compiler().options;
  if (language_for_compilers(unit.path) != Language::cxx) append(words, {"-x", is_c ? "c" : "c++"});
  if (!is_c && last_of(user, Meaning::standard) == nullptr) {
    const std::string year = std::to_string(std::max(recipe.standard, usage.standard));
    // torch asks for ISO C++. GNU's keywords stay, for the sources that use them.
    append(words, recipe.like_torch ? Strings{"-std=c++" + year, "-fgnu-keywords"}
                                    : Strings{"-std=gnu++" + year});
  }
  words.emplace_back("-fPIC");
  append(words, build_type_options(recipe));
  compile.options = options_in(Tool::host, words);
  append(compile.options, preprocessor_options(Tool::host, recipe, usage, {}));
  append(compile.options, user);
  compile.output = unit.lasting_output;
  if (!recipe.shares_static_data) avoid_unique_symbols(compile.options, toolchain.cxx_compiler());
  return finish_host_compile(std::move(compile), toolchain);
}

}  // namespace cudaop::core
