#include "package/shipped_sources.hpp"

#include "base/error.hpp"
#include "cache/include_scan.hpp"

namespace cudaop::core {
namespace {

Path normal(const Path& path) { return absolute_path(absolute_path(path).lexically_normal()); }

bool holds(const Path& folder, const Path& path) {
  return is_within(path.string(), folder.string());
}

/// The folders that travel, each under its number. Within one, the files keep their places.
class ShippedRoots {
 public:
  ShippedRoots(const Paths& anchors, const Paths& files) {
    for (const auto& anchor : anchors) add_once(roots_, normal(anchor));
    for (const auto& file : files) {
      // Reached through "..": the nearest folders above it and the file must travel as one.
      Path folder = normal(file).parent_path();
      const auto related = [&](const Path& root) {
        return holds(root, folder) || holds(folder, root);
      };
      while (std::none_of(roots_.begin(), roots_.end(), related)) folder = folder.parent_path();
      if (std::none_of(roots_.begin(), roots_.end(),
                       [&](const Path& root) { return holds(root, folder); }))
        roots_.push_back(folder);
    }
    const Paths all = roots_;
    const auto is_nested = [&](const Path& root) {
      return std::any_of(all.begin(), all.end(),
                         [&](const Path& other) { return other != root && holds(other, root); });
    };
    roots_.erase(std::remove_if(roots_.begin(), roots_.end(), is_nested), roots_.end());
  }

  Path relative(const Path& given) const {
    const Path path = normal(given);
    const auto root = std::find_if(roots_.begin(), roots_.end(),
                                   [&](const Path& one) { return holds(one, path); });
    return std::to_string(root - roots_.begin()) +
           path.string().substr(*root == "/" ? 0 : root->size());
  }

  bool named_in(const std::string& text) const {
    return std::any_of(roots_.begin(), roots_.end(), [&](const Path& root) {
      return root != "/" && contains(text, root.string());
    });
  }

 private:
  Paths roots_;
};

void keep_libraries_by_name(Recipe& recipe, bool with_texts) {
  for (const auto& source : recipe.sources) {
    if (!language_of(source.path) && !is_header(source.path))
      recipe.link_libraries.push_back(source.path.string());
  }
  recipe.sources.erase(
      std::remove_if(recipe.sources.begin(), recipe.sources.end(),
                     [](const Source& source) { return !language_of(source.path); }),
      recipe.sources.end());
  for (auto& library : recipe.link_libraries) {
    if (library[0] != '/') continue;
    if (with_texts && !contains(name_of(library), ".so")) {
      throw Error(
          Failure::input,
          recipe.name + " cannot be built again from its sources, since it also links " +
              name_of(library),
          "list that library's sources among the op's, or package the op without its sources");
    }
    library = "-l:" + name_of(library);
  }
  for (auto* options : {&recipe.link_options, &recipe.link_libraries}) {
    const auto names_folder = [](const std::string& option) {
      return starts_with(option, "-L/") || (contains(option, "-rpath") && contains(option, "/"));
    };
    options->erase(std::remove_if(options->begin(), options->end(), names_folder), options->end());
  }
}

}  // namespace

SourceTexts make_relocatable(Recipe& recipe, bool with_texts, const Log& log) {
  keep_libraries_by_name(recipe, with_texts);
  Paths sources;
  Paths anchors;
  for (const auto& source : recipe.sources) {
    sources.push_back(source.path);
    anchors.push_back(source.path.parent_path());
  }
  Paths folders = recipe.include_dirs;
  append(folders, recipe.system_include_dirs);
  append(anchors, folders);
  const ReachableFiles reachable =
      with_texts ? reachable_files(sources, folders) : ReachableFiles();
  for (const auto& file : reachable.with_computed_names) {
    log.warning(file.string() +
                " includes a header that a macro names; it is shipped only if some #include names "
                "it plainly");
  }

  const ShippedRoots roots(anchors, reachable.files);
  SourceTexts texts;
  for (const auto& file : reachable.files)
    texts[roots.relative(file).string()] = read_input(file, std::size_t{64} << 20);
  for (auto& source : recipe.sources) source.path = roots.relative(source.path);
  for (auto* list : {&recipe.include_dirs, &recipe.system_include_dirs}) {
    for (auto& folder : *list) folder = roots.relative(folder);
  }
  for (const auto* options :
       {&recipe.definitions, &recipe.cuda_options, &recipe.cxx_options, &recipe.link_options}) {
    for (const auto& option : *options) {
      if (roots.named_in(option))
        log.warning("the option " + quote(option) +
                    " puts a path of this machine into the package of " + recipe.name);
    }
  }
  return texts;
}

}  // namespace cudaop::core
