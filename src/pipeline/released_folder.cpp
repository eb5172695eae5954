#include "pipeline/released_folder.hpp"

#include "pipeline/builder.hpp"
#include "pipeline/description.hpp"
#include "pipeline/op_compile.hpp"
#include "pipeline/plan_op.hpp"
#include "plan/usage.hpp"

namespace cudaop::core {
namespace {

/// `key` is what C++ gets. The properties are also described as they read for C++ and for CUDA, and
/// the difference is applied here.
Strings for_cuda(const Description& description, const std::string& key) {
  const Strings& cxx = description.all("cxx_" + key);
  const Strings& cuda = description.all("cuda_" + key);
  Strings result;
  for (const auto& value : description.all(key)) {
    if (!has(cxx, value) || has(cuda, value)) add_once(result, value);
  }
  for (const auto& value : cuda) {
    if (!has(cxx, value)) add_once(result, value);
  }
  for (const auto& value : description.all("source_" + key)) add_once(result, value);
  return result;
}

int standard_of(const Description& description) {
  int standard = 0;
  const auto raise_to = [&](std::string_view text) {
    const auto year = parse_integer(text).value_or(0);
    if (year < 98) standard = std::max(standard, static_cast<int>(year));
  };
  if (!description.all("cuda_standard").empty()) {
    raise_to(description.one("cuda_standard"));
  } else {
    raise_to(description.one("standard"));
  }
  for (const auto& feature : description.all("feature")) {
    if (starts_with(feature, "cxx_std_") || starts_with(feature, "cuda_std_"))
      raise_to(feature.substr(feature.rfind('_') + 1));
  }
  return standard;
}

/// The recipe of one CUDA source, or of the device link.
Recipe source_recipe(const Description& description, const Toolchain& toolchain) {
  Recipe recipe;
  recipe.name = description.one("name");
  recipe.framework = toolchain.framework ? toolchain.framework->kind : FrameworkKind::none;
  recipe.python_module = description.flag("python_module");
  recipe.separable = description.flag("separable");
  if (!description.all("stable_abi").empty())
    recipe.stable_abi = parse_stable_abi(description.one("stable_abi"), "STABLE_ABI");
  recipe.build_type = build_type_named(description.one("configuration"));
  recipe.standard = standard_of(description);
  for (const auto& source : description.all("source"))
    recipe.sources.push_back({source, join(description.all("architecture"), ";")});

  // The target holds the toolchain's own folders and definitions for its C++ sources; the planner
  // adds those itself.
  const CompileUsage usage = compile_usage(recipe, toolchain);
  Paths system;
  for (const auto& folder : description.all("system_include"))
    system.push_back(absolute_path(folder));
  for (const auto& item : for_cuda(description, "include")) {
    const Path folder = absolute_path(item);
    if (has(usage.system_include_dirs, folder) ||
        has(toolchain.host.include_dirs, real_path(folder)))
      continue;
    (has(system, folder) ? recipe.system_include_dirs : recipe.include_dirs).push_back(folder);
  }
  for (const auto& item : for_cuda(description, "definition")) {
    const std::string definition = starts_with(item, "-D") ? item.substr(2) : item;
    if (!has(usage.definitions, definition)) recipe.definitions.push_back(definition);
  }

  for (const auto& flags : description.all("flags"))
    append(recipe.cuda_options, shell_words(flags));
  if (!description.all("visibility").empty())
    recipe.cuda_options.push_back("-fvisibility=" + description.one("visibility"));
  if (description.flag("warnings_are_errors"))
    append(recipe.cuda_options, {"-Werror", "all-warnings"});
  append(recipe.cuda_options, cmake_option_words(for_cuda(description, "option")));
  append(recipe.cuda_options, cmake_option_words(description.all("nvcc_option")));
  if (!toolchain.cuda) {
    recipe.cuda_options.clear();
    recipe.cxx_options = cmake_option_words(description.all("option"));
  }
  return recipe;
}

}  // namespace

void make_described_object(const Path& toolchain_file, const Strings& descriptions,
                           const Path& output, const Path& depfile, const Context& context) {
  const Toolchain toolchain = read_configured_op(toolchain_file).toolchain;
  const Description description(descriptions);
  Recipe recipe = source_recipe(description, toolchain);
  Paths read = read_files_of_options(recipe);
  validate(recipe);
  const Builder builder({Store::Use::copy_out, false, description.all("launcher")}, context);
  if (const Strings& objects = description.all("object"); !objects.empty() && toolchain.cuda) {
    return builder.deliver(
        builder.obtain(plan_device_link(recipe, toolchain, {objects.begin(), objects.end()})),
        output);
  }

  const Path named = recipe.sources.at(0).path;
  Source source = recipe.sources[0];
  if (!toolchain.cuda && !has_cpu_side(named)) source.path = empty_source_for(output);
  Strings warnings;
  // The object's name holds a hash of the source's path within the project.
  const Compile compile = plan_source(recipe, toolchain, source, name_of(output),
                                      absolute_path(output), warnings, context);
  for (const auto& warning : warnings) context.log.warning(warning);
  const Builder::Result result = builder.obtain(compile);
  builder.deliver(result, output);
  append(read, recorded_files(result.entry.inputs, compile.movable_dirs));
  write_depfile(depfile, output.string(), named, read);
}

ConfiguredOp described_op(const Path& toolchain_file, const Strings& descriptions) {
  const Toolchain toolchain = read_configured_op(toolchain_file).toolchain;
  const Description description(descriptions);
  Toolchain as_if_with_cuda = toolchain;
  if (!toolchain.cuda) as_if_with_cuda.cuda.emplace();
  Recipe recipe = source_recipe(description, as_if_with_cuda);
  recipe.architectures = join(description.all("architectures"), ";");
  recipe.cuda_optional = description.flag("cuda_optional");
  recipe.with_cuda = !description.all("cudart").empty();
  if (recipe.with_cuda) recipe.cudart = parse_cudart(description.one("cudart"), "CUDART");
  for (const auto& line : description.all("op_source")) {
    const auto bar = line.find('|');
    recipe.sources.push_back({line.substr(bar + 1), line.substr(0, bar)});
  }

  // What only one language gets becomes an option of that language.
  const CompileUsage own = compile_usage(recipe, toolchain);
  const Strings& for_cxx = description.all("definition");
  recipe.cxx_options = cmake_option_words(description.all("option"));
  for (const auto& definition : for_cxx) {
    if (!has(own.definitions, definition) && !has(recipe.definitions, definition))
      recipe.cxx_options.push_back("-D" + definition);
  }
  for (const auto& definition : std::exchange(recipe.definitions, {})) {
    if (has(own.definitions, definition)) continue;
    has(for_cxx, definition) ? recipe.definitions.push_back(definition)
                             : recipe.cuda_options.push_back("-D" + definition);
  }
  for (const auto& item : description.all("include")) {
    const Path folder = absolute_path(item);
    if (!has(own.system_include_dirs, folder) && !has(recipe.system_include_dirs, folder))
      add_once(recipe.include_dirs, folder);
  }
  const LinkUsage linked = link_usage(recipe, toolchain);
  for (const auto& library : description.all("link")) {
    if (!has(linked.libraries, library) && library != "CudaOp::runtime")
      add_once(recipe.link_libraries, library);
  }
  for (const auto& option : description.all("link_option")) {
    if (!has(linked.options, option)) append(recipe.link_options, cmake_option_words({option}));
  }
  return {recipe, toolchain};
}

}  // namespace cudaop::core
