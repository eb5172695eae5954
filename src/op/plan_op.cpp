#include "op/plan_op.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "cache/store.hpp"
#include "command/parse_command.hpp"
#include "command/parse_options.hpp"
#include "command/render.hpp"
#include "discover/command_tools.hpp"
#include "op/fast_compile.hpp"
#include "op/hopper.hpp"
#include "op/trim_edit.hpp"
#include "package/own_files.hpp"
#include "package/recipe_paths.hpp"
#include "plan/usage.hpp"
#include "select/architectures.hpp"

namespace cudaop::core {
namespace {

/// The objects and archives that the op links, any of which may hold relocatable device code.
Paths linked_archives(Recipe recipe, const Toolchain& toolchain) {
  if (const Path folder = toolkit_library_folder(toolchain); !folder.empty())
    recipe.link_libraries.push_back("-L" + folder.string());
  Paths files;
  for (const auto& file : linked_files(recipe)) {
    // nvcc brings its own.
    if (name_of(file) == "libcudadevrt.a" || name_of(file) == "libcudart_static.a") continue;
    if (file.extension() == ".a" || file.extension() == ".o") files.push_back(file);
  }
  return files;
}

/// As far as the text of the sources shows.
bool defines_portable_ops(const Recipe& recipe) {
  return std::ranges::any_of(recipe.sources, [](const Source& source) {
    if (language_of(source.path).value_or(Language::c) == Language::c) return false;
    const std::string text = read_input(source.path, std::size_t{1} << 30);
    return contains(text, "CUDAOP_OP(") || contains(text, "CUDAOP_KERNEL_OP(");
  });
}

/// Whether the sources define portable ops with the headers that come with this tool.
bool can_compile_core_apart(const Recipe& recipe) {
  const auto has_own_copy = [](const Path& folder) { return is_file(folder / "cudaop/op.hpp"); };
  return !recipe.like_torch && is_file(portable_core()) &&
         std::ranges::none_of(recipe.include_dirs, has_own_copy) && defines_portable_ops(recipe);
}

/// The compile of one source. `namesakes` tells it from others of the same name and text;
/// `lasting_output` is as in `Unit`.
Compile plan_source(const Recipe& recipe, const Toolchain& toolchain, const Source& source,
                    const std::string& namesakes, const Path& lasting_output, Strings& warnings,
                    const Context& context) {
  Unit unit{source.path, {}, {}, lasting_output};
  const bool for_nvcc = toolchain.cuda && language_of(source.path) == Language::cuda;
  if (for_nvcc) {
    unit.targets = select_source_targets(source, op_targets(recipe, *toolchain.cuda),
                                         toolchain.cuda->toolkit, warnings)
                       .value_or(Targets());
    // Only the device link brings the private symbols of two sources together.
    unit.seed = hash_input(source.path) + (is_separable(recipe, toolchain) ? namesakes : "");
  }
  Compile compile =
      source.options.empty()
          ? plan_compile(recipe, toolchain, unit, warnings)
          : plan_compile(with_options_of(source, recipe, toolchain), toolchain, unit, warnings);
  if (for_nvcc) {
    compile = edited(compile,
                     {build_for_hopper(compile, unit, *toolchain.cuda, context.log),
                      fast_compile(toolchain.cuda->toolkit.version, context)},
                     context.log);
  }
  compile = edited(compile, {trim_torchs_headers(toolchain, context.environment)}, context.log);
  identify_surroundings(compile, (for_nvcc ? toolchain.host : toolchain.cxx_compiler()).path,
                        Search(context));
  return compile;
}

/// Says that the source supports none of `targets`; empty if it supports some.
std::string why_left_out(const Source& source, const Targets& targets, const Cuda& cuda) {
  Strings ignored;
  if (select_source_targets(source, targets, cuda.toolkit, ignored)) return {};
  return "leaving out " + name_of(source.path) + ", which supports " +
         join(split(source.supported_architectures, "; "), " ") + " but the op is built for " +
         describe(targets);
}

/// With as little of the recipe as will do, so that ops share it in the cache.
Compile plan_core(const Recipe& recipe, const Toolchain& toolchain, const Path& folder,
                  const Context& context) {
  Recipe own = recipe;
  if (recipe.cxx_options.empty()) {
    own.definitions.clear();
    own.include_dirs.clear();
  }
  Strings repeated;
  return plan_source(own, toolchain, {portable_core()}, "", folder / "op_core.cpp.o", repeated,
                     context);
}

}  // namespace

Path portable_core() { return own_prefix() / "include/cudaop/detail/ops/op_core.cpp"; }

void check_encoding(const Path& source) { refuse_utf16(read_file(source, 4).value_or(""), source); }

bool has_cpu_side(const Path& source) {
  const std::string text = read_input(source, std::size_t{1} << 30);
  return contains(text, "CUDAOP_WITH_CUDA") || contains(text, "__CUDACC__");
}

Paths read_files_of_options(Recipe& recipe) {
  Paths files;
  for (const auto& [tool, words] : option_lists(recipe)) {
    const ParsedOptions parsed = parse_options(tool, *words, Values::text, read_options_from_disk);
    parsed.check("correct that option");
    if (!parsed.files.empty()) *words = spell(tool, parsed.options());
    for (const auto& file : parsed.files) files.push_back(absolute_path(file.first));
  }
  return files;
}

Strings leave_out_unsupported(Recipe& recipe, const Toolchain& toolchain) {
  if (!toolchain.cuda) return {};
  Strings notes;
  const Targets targets = op_targets(recipe, *toolchain.cuda);
  for (const auto& source : std::exchange(recipe.sources, {})) {
    const std::string reason = why_left_out(source, targets, *toolchain.cuda);
    if (reason.empty()) {
      recipe.sources.push_back(source);
    } else {
      notes.push_back(reason);
      add_once(recipe.definitions, left_out_definition(source.path));
    }
  }
  return notes;
}

std::vector<Compile> plan_sources(Recipe recipe, const Toolchain& toolchain,
                                  const Context& context) {
  for (const auto& note : leave_out_unsupported(recipe, toolchain)) context.log.note(note);
  const Path folder = recipe.build_directory.empty() ? absolute_path(recipe.name + ".build")
                                                     : recipe.build_directory;
  std::vector<Compile> compiles;
  Strings warnings;
  Paths seen;
  // Extensions for torch's builder may count on sharing. Portable ops are replaced after an edit.
  recipe.shares_static_data = recipe.like_torch && !defines_portable_ops(recipe);
  const bool core_apart = can_compile_core_apart(recipe);
  if (core_apart) recipe.definitions.emplace_back("CUDAOP_DETAIL_CORE_APART");
  for (const auto& source : recipe.sources) {
    const auto language = language_of(source.path);
    if (!language || has(seen, source.path)) continue;
    const std::string name = name_of(source.path);
    const auto earlier =
        std::ranges::count_if(seen, [&](const Path& other) { return name_of(other) == name; });
    seen.push_back(source.path);
    check_encoding(source.path);
    if (language == Language::cuda && !toolchain.cuda && !has_cpu_side(source.path)) {
      context.log.note("leaving out " + name + ", which does not test CUDAOP_WITH_CUDA");
      continue;
    }
    const std::string namesakes = earlier == 0 ? "" : std::to_string(earlier + 1);
    compiles.push_back(plan_source(recipe, toolchain, source, namesakes,
                                   folder / namesakes / (name + ".o"), warnings, context));
  }
  if (compiles.empty()) {
    throw Error(Failure::input,
                recipe.name + " has no source to compile" + (seen.empty() ? "" : " without CUDA"),
                seen.empty() ? "give the op's name first, then its .cu, .cpp or .c files"
                             : "give it a CPU side under #if !CUDAOP_WITH_CUDA, or in a .cpp file");
  }
  if (core_apart) compiles.push_back(plan_core(recipe, toolchain, folder, context));
  for (const auto& warning : warnings) context.log.warning(warning);
  if (recipe.build_directory.empty() &&
      std::ranges::any_of(compiles, [](const Compile& one) { return !one.output.empty(); }))
    context.log.note("the objects of " + recipe.name +
                     ", and what its options keep beside them, are in " + folder.string());
  return compiles;
}

std::optional<Link> plan_op_device_link(const Recipe& recipe, const Toolchain& toolchain,
                                        const std::vector<Compile>& compiles,
                                        const Paths& objects) {
  Paths inputs;
  for (std::size_t i = 0; i < compiles.size(); ++i) {
    if (asks_for_relocatable_code(compiles[i].options)) inputs.push_back(objects[i]);
  }
  if (inputs.empty()) return std::nullopt;
  append(inputs, linked_archives(recipe, toolchain));
  return plan_device_link(recipe, toolchain, inputs);
}

Link plan_op_link(const Recipe& recipe, const Toolchain& toolchain, const Paths& objects) {
  const Options options = own_link_options(recipe);
  const Strings folders = values_of(options, Meaning::library_dir);
  Strings own;
  for (const auto& name : values_of(options, Meaning::library)) {
    if (find_library(name, folders)) own.push_back(name);
  }
  return plan_link(with_prebuilt_sources(recipe), toolchain, objects, own);
}

}  // namespace cudaop::core
