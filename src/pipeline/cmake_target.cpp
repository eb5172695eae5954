#include "pipeline/cmake_target.hpp"

#include <map>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "plan/usage.hpp"

namespace cudaop::core {
namespace {

class Description {
 public:
  explicit Description(std::string_view text) {
    for (const auto line : pieces(text, "\r\n")) {
      const auto value = line_after(line, " ").value_or("");
      if (!value.empty()) values_[std::string(line.substr(0, line.find(' ')))].emplace_back(value);
    }
  }

  const Strings& all(const std::string& key) { return values_[key]; }
  std::string one(const std::string& key) { return all(key).empty() ? "" : all(key).back(); }
  bool flag(const std::string& key) { return !all(key).empty() && is_true(one(key)); }

  /// CMake evaluates a property only for enabled languages, so `key` is what C++ gets. The package
  /// also evaluates what it can see as C++ and as CUDA, and the difference is applied here.
  Strings for_cuda(const std::string& key) {
    const Strings& cxx = all("cxx_" + key);
    const Strings& cuda = all("cuda_" + key);
    Strings result;
    for (const auto& value : all(key)) {
      if (!has(cxx, value) || has(cuda, value)) add_once(result, value);
    }
    for (const auto& value : cuda) {
      if (!has(cxx, value)) add_once(result, value);
    }
    for (const auto& value : all("source_" + key)) add_once(result, value);
    return result;
  }

 private:
  std::map<std::string, Strings> values_;
};

void add_cmake_options(Strings& options, const Strings& items) {
  for (const auto& item : items)
    append(options, starts_with(item, "SHELL:") ? shell_words(item.substr(6)) : Strings{item});
}

int standard_of(Description& description) {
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

BuildType build_type_of(const std::string& configuration) {
  for (const BuildType type : {BuildType::debug, BuildType::release, BuildType::rel_with_deb_info,
                               BuildType::min_size_rel}) {
    if (lower_case(to_string(type)) == lower_case(configuration)) return type;
  }
  return BuildType::none;
}

}  // namespace

CMakeJob parse_cmake_job(std::string_view text, const Toolchain& toolchain) {
  Description description(text);
  CMakeJob job;
  job.launcher = description.all("launcher");
  job.objects.assign(description.all("object").begin(), description.all("object").end());
  Recipe& recipe = job.recipe;
  recipe.name = description.one("name");
  recipe.framework = toolchain.framework ? toolchain.framework->kind : FrameworkKind::none;
  recipe.python_module = description.flag("python_module");
  recipe.separable = description.flag("separable");
  if (!description.all("stable_abi").empty())
    recipe.stable_abi = parse_stable_abi(description.one("stable_abi"), "STABLE_ABI");
  recipe.build_type = build_type_of(description.one("configuration"));
  recipe.standard = standard_of(description);
  for (const auto& source : description.all("source"))
    recipe.sources.push_back({source, join(description.all("architecture"), ";")});

  // The target holds the toolchain's own folders and definitions for its C++ sources; the planner
  // adds those itself.
  const CompileUsage usage = compile_usage(recipe, toolchain);
  Paths system;
  for (const auto& folder : description.all("system_include"))
    system.push_back(absolute_path(folder));
  for (const auto& item : description.for_cuda("include")) {
    const Path folder = absolute_path(item);
    if (has(usage.system_include_dirs, folder) ||
        has(toolchain.host.include_dirs, real_path(folder)))
      continue;
    (has(system, folder) ? recipe.system_include_dirs : recipe.include_dirs).push_back(folder);
  }
  for (const auto& item : description.for_cuda("definition")) {
    const std::string definition = starts_with(item, "-D") ? item.substr(2) : item;
    if (!has(usage.definitions, definition)) recipe.definitions.push_back(definition);
  }

  for (const auto& flags : description.all("flags"))
    append(recipe.cuda_options, shell_words(flags));
  if (!description.all("visibility").empty())
    recipe.cuda_options.push_back("-fvisibility=" + description.one("visibility"));
  if (description.flag("warnings_are_errors"))
    append(recipe.cuda_options, {"-Werror", "all-warnings"});
  Strings inherited;
  add_cmake_options(inherited, description.for_cuda("option"));
  append(recipe.cuda_options, inherited);
  add_cmake_options(recipe.cuda_options, description.all("nvcc_option"));
  if (!toolchain.cuda) {
    recipe.cuda_options.clear();
    add_cmake_options(recipe.cxx_options, description.all("option"));
  }
  return job;
}

Recipe parse_cmake_recipe(std::string_view text, const Toolchain& toolchain) {
  Description description(text);
  Toolchain as_if_with_cuda = toolchain;
  if (!toolchain.cuda) as_if_with_cuda.cuda.emplace();
  Recipe recipe = parse_cmake_job(text, as_if_with_cuda).recipe;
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
  add_cmake_options(recipe.cxx_options, description.all("option"));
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
    if (has(linked.options, option)) continue;
    add_cmake_options(recipe.link_options,
                      {starts_with(option, "LINKER:") ? "-Wl," + option.substr(7) : option});
  }
  return recipe;
}

std::string read_descriptions(const Strings& files) {
  std::string text;
  for (const auto& file : files) text += read_input(file, std::size_t{64} << 20) + "\n";
  return text;
}

}  // namespace cudaop::core
