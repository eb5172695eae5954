#include "package/recipe_paths.hpp"

#include "command/parse_options.hpp"
#include "command/render.hpp"

namespace cudaop::core {
namespace {

using PathChange = std::function<Path(PathUse, const Path&)>;

void change_in_options(Tool tool, Strings& words, const PathChange& change) {
  const Options before = options_in(tool, words);
  Options after;
  for (Option one : before) {
    const auto use = path_use(one);
    if (use) one.value = change(*use, one.value).string();
    if (!use || !one.value.empty()) after.push_back(one);
  }
  if (after != before) words = spell(tool, after);
}

}  // namespace

std::optional<PathUse> path_use(const Option& option) {
  if (option.value.empty()) return std::nullopt;
  switch (option.meaning()) {
    case Meaning::include_dir:
    case Meaning::other_include_dir:
      return PathUse::include_dir;
    case Meaning::forced_include:
      return PathUse::forced_include;
    case Meaning::library_dir:
      return PathUse::library_dir;
    case Meaning::input:
      // The value of a linker's option that no table knows looks like an input.
      return is_file(option.value) ? std::optional(PathUse::linked) : std::nullopt;
    default:
      return option.has(effect::reads_file) ? std::optional(PathUse::file) : std::nullopt;
  }
}

std::vector<std::pair<Tool, Strings*>> option_lists(Recipe& recipe) {
  std::vector<std::pair<Tool, Strings*>> lists = {{Tool::nvcc, &recipe.cuda_options},
                                                  {Tool::host, &recipe.cxx_options},
                                                  {Tool::host, &recipe.link_options}};
  for (auto& source : recipe.sources) {
    if (source.options.empty()) continue;
    lists.emplace_back(language_of(source.path) == Language::cuda ? Tool::nvcc : Tool::host,
                       &source.options);
  }
  return lists;
}

void change_paths(Recipe& recipe, const PathChange& change) {
  for (auto& source : recipe.sources) {
    const bool compiled = language_of(source.path) || is_header(source.path);
    source.path = change(compiled ? PathUse::source : PathUse::linked, source.path);
  }
  for (auto* folders : {&recipe.include_dirs, &recipe.system_include_dirs}) {
    for (auto& folder : *folders) folder = change(PathUse::include_dir, folder);
    std::erase(*folders, Path());
  }
  for (const auto& [tool, words] : option_lists(recipe)) change_in_options(tool, *words, change);
  for (const auto& item : std::exchange(recipe.link_libraries, {})) {
    Strings words = {item};
    // An option whose value is the next item cannot be read alone.
    if (parse_options(Tool::host, words).failure.empty() && contains_any(item, "/."))
      change_in_options(Tool::host, words, change);
    append(recipe.link_libraries, words);
  }
}

Path anchored(PathUse use, const Path& path) {
  return use == PathUse::forced_include && !is_file(path) ? path : absolute_path(path);
}

void anchor_paths(Options& options) {
  for (auto& one : options) {
    if (const auto use = path_use(one)) one.value = anchored(*use, one.value).string();
  }
}

Recipe with_prebuilt_sources(Recipe recipe) {
  Strings prebuilt;
  for (const auto& source : recipe.sources) {
    if (!language_of(source.path) && !is_header(source.path))
      prebuilt.push_back(source.path.string());
  }
  prepend(recipe.link_libraries, prebuilt);
  return recipe;
}

Options own_link_options(const Recipe& recipe) {
  Strings words = recipe.link_options;
  for (const auto& item : with_prebuilt_sources(recipe).link_libraries) {
    const std::string name = starts_with(item, "CudaOp::") ? item.substr(8) : item;
    words.push_back(name.empty() || name[0] == '-' || name[0] == '/' ? name : "-l" + name);
  }
  return options_in(Tool::host, words);
}

std::optional<Path> find_library(const std::string& name, const Strings& folders) {
  for (const auto& folder : folders) {
    for (const auto& file : starts_with(name, ":")
                                ? Strings{name.substr(1)}
                                : Strings{"lib" + name + ".so", "lib" + name + ".a"}) {
      if (is_file(Path(folder) / file)) return absolute_path(Path(folder) / file);
    }
  }
  return std::nullopt;
}

}  // namespace cudaop::core
