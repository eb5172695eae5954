#include <cudaop/detail/softlink/library_places.hpp>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "command/nvcc_text.hpp"
#include "command/parse_options.hpp"
#include "plan/compile_parts.hpp"
#include "plan/given.hpp"
#include "plan/movable.hpp"
#include "plan/nvcc.hpp"

namespace cudaop::core {
namespace {

/// nvcc's generated host code is full of line markers that -pedantic objects to.
Options without_pedantic(const Options& options) {
  return options_where(options, [](const Option& one) {
    return !starts_with(one.name(), "-pedantic") &&
           !(one.is(Tool::host, "-W") && one.value == "pedantic");
  });
}

/// The options of the build type and the framework, less those that the user's own replace.
Options default_options(Strings words, const Recipe& recipe, const Options& user) {
  // nvcc refuses -lineinfo beside -G.
  if ((has(words, "-g") || has_option(user, Tool::nvcc, "-g")) &&
      !has_option(user, Tool::nvcc, "-G"))
    words.emplace_back("-lineinfo");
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
  return std::ranges::all_of(
      wanted, [&](Target target) { return target.code != Code::machine || has(targets, target); });
}

/// Gives the file its own targets in place of those in `options`, and makes all fit the device
/// link.
void settle_gpu_code(Options& options, const Unit& unit, Strings& warnings) {
  const bool lto = asks_for_device_lto(options);
  if (!unit.targets.empty()) {
    const Targets op = targets_named(options);
    // The device link makes code for the op's targets alone, and would drop this file's kernels.
    const bool alone = asks_for_relocatable_code(options) &&
                       !has_machine_code_of(op, unit.targets) &&
                       !has_machine_code_of(unit.targets, op);
    take_options(options, Meaning::gpu_code);
    append(options, target_options(unit.targets));
    if (alone) {
      options = options_where(options,
                              [](const Option& one) { return !asks_for_relocatable_code({one}); });
      warnings.push_back(name_of(unit.path) +
                         " has other architectures than the op, so its device code is not linked "
                         "with that of the other sources");
      return;
    }
  }
  if (lto) ask_for_lto_code(options);
}

/// What comes before the user's options in every CUDA source of an op.
Options leading_options(const Recipe& recipe, const Toolchain& toolchain) {
  Options options;
  if (!recipe.shares_static_data) avoid_unique_symbols(options, toolchain.host);
  if (!toolchain.own_headers.empty())
    options.push_back(option(Tool::nvcc, "-include",
                             (toolchain.own_headers / "cudaop/detail/compiling/unit.h").string()));
  if (const std::string driver = detail::pinned_location(toolchain.pinned, "driver");
      !driver.empty())
    options.push_back(option(Tool::nvcc, "-D", "CUDAOP_PINNED_DRIVER=\"" + driver + "\""));
  return options;
}

/// nvcc would otherwise name private symbols after the source's folder.
Options seed_options(const Unit& unit, const Options& options) {
  Strings parts = values_of(options, Meaning::macro);
  parts.push_back(unit.seed);
  const std::string value = "--orig_src_path_name=" + hash_list(parts);
  return {option(Tool::nvcc, "-Xcudafe", value), option(Tool::nvcc, "-Xcicc", value)};
}

Compile finish_cuda_compile(const Options& options, const Toolchain& toolchain, const Unit& unit) {
  const Cuda& cuda = *toolchain.cuda;
  check_nvcc_can_name(unit.path.string());
  Compile compile = new_compile(Tool::nvcc, cuda.nvcc().path, unit, Language::cuda);
  compile.options = options;
  // Before nvcc had this kind of error, only its host compiler could be meant.
  if (cuda.toolkit.version < Version{13, 4})
    std::ranges::replace(compile.options, option(Tool::nvcc, "-Werror", "conversion"),
                         option(Tool::host, "-W", "error=conversion"));
  if (!language_for_compilers(unit.path) && last_of(options, Meaning::language) == nullptr)
    compile.options.push_back(option(Tool::nvcc, "-x", "cu"));
  append(compile.options, seed_options(unit, options));
  if (needs_lasting_output(options)) {
    compile.output = unit.lasting_output;
  } else {
    // The names of nvcc's temporary files end up in the object, and this takes the process id out
    // of them.
    add_once(compile.options, option(Tool::nvcc, "--objdir-as-tempdir"));
  }
  compile.identity = identity_of(toolchain, Tool::nvcc);
  compile.toolkit_identity = cuda.toolkit.identity;
  compile.toolkit = toolkit_of(toolchain);
  compile.builtin_dirs = cuda.nvcc().include_dirs;
  append(compile.builtin_dirs, toolchain.host.include_dirs);
  make_movable(compile, folders_to_hide(toolchain));
  return compile;
}

void drop_harmful_options(Options& options) {
  options = without_pedantic(options);
  // The generated host code of every source has the same private names, which -flto would merge.
  std::erase_if(options, [](const Option& one) { return one.is(Tool::host, "-flto"); });
}

void fit_standard(Options& options, const Toolchain& toolchain, Strings& warnings) {
  const Option* named = last_of(options, Meaning::standard);
  const int needed = toolchain.framework ? toolchain.framework->standard : 0;
  if (needed > (named != nullptr ? standard_named(named->value).value_or(0) : 0)) {
    take_options(options, Meaning::standard);
  } else if (named == nullptr || !starts_with(named->value, "gnu")) {
    return;
  }
  const int year = take_cuda_standard(options, std::max(needed, 17), *toolchain.cuda, warnings);
  prepend(options, {option(Tool::nvcc, "-std", "c++" + std::to_string(year))});
}

void add_op_options(Options& options, const ConfiguredOp& op) {
  take_options(options, Meaning::depfile_form);
  for (auto& one : options) {
    // No C++ holds a backslash before a comma: it is there for nvcc, and rendering adds it again.
    if (one.meaning() == Meaning::macro) one.value = replace_all(one.value, "\\,", ",");
  }
  add_once(options, option(Tool::nvcc, "-Wno-deprecated-gpu-targets"));
  prepend(options, default_options({}, op.recipe, options));
  prepend(options, leading_options(op.recipe, op.toolchain));
  // The build system leaves out those that it takes nvcc to know, but it may have met another nvcc.
  for (const auto& folder : foreign_headers(op.toolchain)) {
    if (!has(op.toolchain.cuda->nvcc().include_dirs, folder))
      add_once(options, option(Tool::nvcc, "-isystem", folder.string()));
  }
}

}  // namespace

bool is_separable(const Recipe& recipe, const Toolchain& toolchain) {
  return toolchain.cuda && (recipe.separable ||
                            asks_for_relocatable_code(user_cuda_options(recipe, *toolchain.cuda)));
}

Targets op_targets(const Recipe& recipe, const Cuda& cuda) {
  Options options = target_options(cuda.targets);
  append(options, user_cuda_options(recipe, cuda));
  return targets_named(options);
}

Compile plan_cuda_compile(const Recipe& recipe, const Toolchain& toolchain, const Unit& unit,
                          Strings& warnings) {
  const Cuda& cuda = *toolchain.cuda;
  const CompileUsage usage = compile_usage(recipe, toolchain);
  Options user = without_pedantic(user_cuda_options(recipe, cuda));
  Options options = host_compiler_options(toolchain, user);
  const int standard =
      take_cuda_standard(user, std::max(recipe.standard, usage.standard), cuda, warnings);
  append(options, options_in(Tool::nvcc, {"-forward-unknown-to-host-compiler",
                                          "-std=c++" + std::to_string(standard)}));
  if (!cuda.targets.empty() &&
      last_of(options_in(Tool::nvcc, recipe.cuda_options), Meaning::gpu_code) == nullptr) {
    append(options, target_options(cuda.targets));
    options.push_back(option(Tool::nvcc, "-Wno-deprecated-gpu-targets"));
  }
  if (is_separable(recipe, toolchain)) {
    user = options_where(user, [](const Option& one) { return !one.is(Tool::nvcc, "-rdc"); });
    options.push_back(option(Tool::nvcc, "-rdc", "true"));
  }
  drop_placement(user, Tool::nvcc, warnings);
  append(options, options_in(Tool::host, {"-fPIC"}));
  append(options, preprocessor_options(Tool::nvcc, recipe, usage, cuda.nvcc().include_dirs));
  append(options, leading_options(recipe, toolchain));
  append(options, default_options(build_type_options(recipe), recipe, user));
  append(options, user);
  if (has_option(options, Tool::nvcc, "--keep") && !has_option(options, Tool::nvcc, "--keep-dir"))
    options.push_back(option(Tool::nvcc, "--keep-dir", unit.lasting_output.parent_path().string()));
  settle_gpu_code(options, unit, warnings);
  return finish_cuda_compile(options, toolchain, unit);
}

Edits<Compile> edits_for_cuda_source(const ConfiguredOp& op, const Unit& unit, Strings& warnings) {
  const Toolchain& toolchain = op.toolchain;
  return {
      {"drop host options", "-pedantic and -flto fail on the host code that nvcc generates",
       [](Compile& compile) { drop_harmful_options(compile.options); }},
      {"raise the standard", "nvcc must know it, and the framework's headers need it",
       [&](Compile& compile) { fit_standard(compile.options, toolchain, warnings); }},
      {"add the op's options", "the op is compiled as `cudaop build` would",
       [&](Compile& compile) { add_op_options(compile.options, op); }},
      {"use the source's targets", "it has its own architectures, or its code is linked with LTO",
       [&](Compile& compile) { settle_gpu_code(compile.options, unit, warnings); }},
      {"make the paths movable", "the object is then the same from any folder",
       [&](Compile& compile) { compile = finish_cuda_compile(compile.options, toolchain, unit); }}};
}

}  // namespace cudaop::core
