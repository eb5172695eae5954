#include <cudaop/detail/library_places.hpp>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "command/nvcc_text.hpp"
#include "command/parse_options.hpp"
#include "command/render.hpp"
#include "plan/movable.hpp"
#include "plan/nvcc.hpp"
#include "plan/plan.hpp"
#include "plan/usage.hpp"

namespace cudaop::core {
namespace {

/// gcc's "unique" symbols are shared by every library in a process, so an op that was edited and
/// loaded again would keep the static data of its inline functions from the first load.
void avoid_unique_symbols(Options& options, const HostCompiler& compiler) {
  // First, so that the user's -fgnu-unique counts.
  if (compiler.family == CompilerFamily::gcc)
    options.insert(options.begin(), option(Tool::host, "-f", "no-gnu-unique"));
}

/// CMake's meanings, so that a build type is the same on every path.
Strings build_type_options(BuildType type) {
  switch (type) {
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
  for (const auto& folder : recipe.include_dirs)
    add_once(options, option(tool, "-I", folder.string()));
  for (const auto* folders : {&recipe.system_include_dirs, &usage.system_include_dirs}) {
    for (const auto& folder : *folders) {
      if (!has(implicit, folder)) add_once(options, option(tool, "-isystem", folder.string()));
    }
  }
  for (const auto* definitions : {&usage.definitions, &recipe.definitions}) {
    for (const auto& definition : *definitions) options.push_back(option(tool, "-D", definition));
  }
  return options;
}

/// Where the object and the list of headers go is not the options' to say.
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

Paths foreign_headers(const Toolchain& toolchain) {
  return compile_usage({}, toolchain).system_include_dirs;
}

/// The options of the build type and the framework, less those that the user's own replace.
Options default_cuda_options(const Recipe& recipe, const Options& user) {
  Strings words = build_type_options(recipe.build_type);
  // nvcc refuses -lineinfo beside -G.
  if (has(words, "-g") && !has_option(user, Tool::nvcc, "-G")) words.emplace_back("-lineinfo");
  if (recipe.framework == FrameworkKind::torch) {
    append(words, {"-D__CUDA_NO_HALF_OPERATORS__", "-D__CUDA_NO_HALF_CONVERSIONS__",
                   "-D__CUDA_NO_BFLOAT16_CONVERSIONS__", "-D__CUDA_NO_HALF2_OPERATORS__",
                   "--expt-relaxed-constexpr"});
  }
  const bool own_level = last_of(user, Meaning::optimisation) != nullptr;
  return options_where(options_in(Tool::nvcc, words), [&](const Option& one) {
    return one.meaning() == Meaning::optimisation
               ? !own_level
               : one.meaning() == Meaning::macro || !has(user, one);
  });
}

/// Takes -std out of `user`, since nvcc knows neither gnu++17 nor c++2a.
int take_cuda_standard(Options& user, int wanted, const Cuda& cuda, Strings& warnings) {
  const auto is_standard = [](const Option& one) { return one.is(Tool::nvcc, "-std"); };
  const Options named = options_where(user, is_standard);
  user = options_where(user, std::not_fn(is_standard));
  if (named.empty()) return cuda_standard(wanted, cuda, warnings);
  if (const auto year = standard_named(named.back().value)) return *year;
  throw Error(Failure::input, quote(named.back().value) + " is not a C++ standard",
              "write -std=c++17 or -std=c++20");
}

bool has_machine_code_of(const Targets& targets, const Targets& wanted) {
  return std::all_of(wanted.begin(), wanted.end(), [&](Target target) {
    return target.code != Code::machine || has(targets, target);
  });
}

Options gpu_options(const Recipe& recipe, const Toolchain& toolchain, const Unit& unit,
                    Options& user, Strings& warnings) {
  const Cuda& cuda = *toolchain.cuda;
  const bool named_by_options =
      cuda.targets.empty() ||
      last_of(options_in(Tool::nvcc, recipe.cuda_options), Meaning::gpu_code) != nullptr;
  const bool own = !named_by_options && !unit.targets.empty();
  if (named_by_options && !unit.targets.empty())
    warnings.push_back("the architectures of " + name_of(unit.path) +
                       " are ignored, since nvcc options name those of the whole op");
  Options options;
  if (!named_by_options) {
    options = target_options(own ? unit.targets : cuda.targets);
    options.push_back(option(Tool::nvcc, "-Wno-deprecated-gpu-targets"));
  }
  if (!is_separable(recipe, toolchain)) return options;

  // The device link makes code for the op's targets alone, and would drop this file's kernels.
  const bool alone = own && !has_machine_code_of(cuda.targets, unit.targets) &&
                     !has_machine_code_of(unit.targets, cuda.targets);
  const bool lto = asks_for_device_lto(user);
  user = options_where(user, [&](const Option& one) {
    return alone ? !asks_for_relocatable_code({one}) : !one.is(Tool::nvcc, "-rdc");
  });
  if (alone) {
    warnings.push_back(name_of(unit.path) +
                       " has other architectures than the op, so its device code is not linked "
                       "with that of the other sources");
    return options;
  }
  options.push_back(option(Tool::nvcc, "-rdc", "true"));
  if (lto) {
    append(user, std::exchange(options, {}));
    ask_for_lto_code(user);
  }
  return options;
}

/// nvcc would otherwise name private symbols after the source's folder.
Options seed_options(const Unit& unit, const Options& options) {
  Strings parts = values_of(options, Meaning::macro);
  parts.push_back(unit.seed);
  const std::string value = "--orig_src_path_name=" + hash_list(parts);
  return {option(Tool::nvcc, "-Xcudafe", value), option(Tool::nvcc, "-Xcicc", value)};
}

Compile plan_cuda_compile(const Recipe& recipe, const Toolchain& toolchain, const Unit& unit,
                          Strings& warnings) {
  const Cuda& cuda = *toolchain.cuda;
  const CompileUsage usage = compile_usage(recipe, toolchain);
  check_nvcc_can_name(unit.path.string());
  // nvcc's generated host code is full of line markers that -pedantic objects to.
  Options user = options_where(user_cuda_options(recipe, cuda), [](const Option& one) {
    return !starts_with(one.name(), "-pedantic") &&
           !(one.is(Tool::host, "-W") && one.value == "pedantic");
  });

  Compile compile = new_compile(Tool::nvcc, cuda.nvcc().path, unit, Language::cuda);
  Options& options = compile.options = host_compiler_options(toolchain, user);
  const int standard =
      take_cuda_standard(user, std::max(recipe.standard, usage.standard), cuda, warnings);
  append(options, options_in(Tool::nvcc, {"-forward-unknown-to-host-compiler",
                                          "-std=c++" + std::to_string(standard)}));
  append(options, gpu_options(recipe, toolchain, unit, user, warnings));
  drop_placement(user, Tool::nvcc, warnings);
  append(options, options_in(Tool::host, {"-fPIC"}));
  if (!recipe.like_torch) avoid_unique_symbols(options, toolchain.host);
  append(options, preprocessor_options(Tool::nvcc, recipe, usage, cuda.nvcc().include_dirs));
  if (!toolchain.own_headers.empty())
    options.push_back(
        option(Tool::nvcc, "-include", (toolchain.own_headers / "cudaop/detail/unit.h").string()));
  if (const std::string driver = detail::pinned_location(toolchain.pinned, "driver");
      !driver.empty())
    options.push_back(option(Tool::nvcc, "-D", "CUDAOP_PINNED_DRIVER=\"" + driver + "\""));
  append(options, default_cuda_options(recipe, user));
  append(options, user);
  append(options, seed_options(unit, options));

  if (needs_lasting_output(options)) {
    compile.output = unit.lasting_output;
    if (has_option(options, Tool::nvcc, "--keep") && !has_option(options, Tool::nvcc, "--keep-dir"))
      options.push_back(option(Tool::nvcc, "--keep-dir", compile.output.parent_path().string()));
  } else {
    // The names of nvcc's temporary files end up in the object, and this takes the process id out
    // of them.
    add_once(options, option(Tool::nvcc, "--objdir-as-tempdir"));
  }
  compile.identity = identity_of(toolchain, Tool::nvcc);
  compile.builtin_dirs = cuda.nvcc().include_dirs;
  append(compile.builtin_dirs, toolchain.host.include_dirs);
  make_movable(compile, foreign_headers(toolchain));
  return compile;
}

Compile finish_host_compile(Compile compile, const Toolchain& toolchain) {
  const HostCompiler& compiler = toolchain.cxx_compiler();
  compile.spelling.reset();
  compile.depfile.emplace();
  take_options(compile.options, Meaning::depfile_form);
  if (!needs_lasting_output(compile.options)) compile.output.clear();
  compile.identity = identity_of(toolchain, Tool::host);
  compile.builtin_dirs = compiler.include_dirs;
  make_movable(compile, foreign_headers(toolchain));
  if (compiler.family == CompilerFamily::other) compile.path_options.clear();
  return compile;
}

}  // namespace

bool is_separable(const Recipe& recipe, const Toolchain& toolchain) {
  return toolchain.cuda && (recipe.separable ||
                            asks_for_relocatable_code(user_cuda_options(recipe, *toolchain.cuda)));
}

Compile plan_host_compile(Compile parsed, const Toolchain& toolchain) {
  avoid_unique_symbols(parsed.options, toolchain.cxx_compiler());
  return finish_host_compile(std::move(parsed), toolchain);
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
  if (language != Language::cxx) append(words, {"-x", is_c ? "c" : "c++"});
  if (!is_c && last_of(user, Meaning::standard) == nullptr) {
    const std::string year = std::to_string(std::max(recipe.standard, usage.standard));
    // torch asks for ISO C++. GNU's keywords stay, for the sources that use them.
    append(words, recipe.like_torch ? Strings{"-std=c++" + year, "-fgnu-keywords"}
                                    : Strings{"-std=gnu++" + year});
  }
  words.emplace_back("-fPIC");
  append(words, build_type_options(recipe.build_type));
  compile.options = options_in(Tool::host, words);
  append(compile.options, preprocessor_options(Tool::host, recipe, usage, {}));
  append(compile.options, user);
  compile.output = unit.lasting_output;
  if (!recipe.like_torch) avoid_unique_symbols(compile.options, toolchain.cxx_compiler());
  return finish_host_compile(std::move(compile), toolchain);
}

}  // namespace cudaop::core
