#include "package/shipped_sources.hpp"

#include "base/error.hpp"
#include "cache/include_scan.hpp"
#include "command/parse_options.hpp"
#include "command/render.hpp"
#include "inspect/elf.hpp"
#include "package/recipe_paths.hpp"
#include "plan/nvcc.hpp"
#include "plan/usage.hpp"

namespace cudaop::core {
namespace {

Path normal(const Path& path) { return absolute_path(absolute_path(path).lexically_normal()); }

bool holds(const Path& folder, const Path& path) {
  return is_within(path.string(), folder.string());
}

/// The folders that travel, each under its number. Within one, the files keep their places.
class ShippedRoots {
 public:
  ShippedRoots(const Paths& anchors, const std::set<Path>& files) {
    for (const auto& anchor : anchors) add_once(roots_, normal(anchor));
    for (const auto& file : files) {
      // Reached through "..": every folder on that way must travel as one.
      Path folder = normal(file).parent_path();
      for (Path way = file; way.has_relative_path(); way = way.parent_path()) {
        while (name_of(way) == ".." && !holds(folder, normal(way))) folder = folder.parent_path();
      }
      if (std::ranges::none_of(roots_, [&](const Path& root) { return holds(root, folder); }))
        roots_.push_back(folder);
    }
    const Paths all = roots_;
    const auto is_nested = [&](const Path& root) {
      return std::ranges::any_of(
          all, [&](const Path& other) { return other != root && holds(other, root); });
    };
    std::erase_if(roots_, is_nested);
  }

  Path relative(const Path& given) const {
    const Path path = normal(given);
    const auto root =
        std::ranges::find_if(roots_, [&](const Path& one) { return holds(one, path); });
    return std::to_string(root - roots_.begin()) +
           path.string().substr(*root == "/" ? 0 : root->size());
  }

  bool named_in(const std::string& text) const {
    return std::ranges::any_of(
        roots_, [&](const Path& root) { return root != "/" && contains(text, root.string()); });
  }

 private:
  Paths roots_;
};

[[noreturn]] void refuse_sources(const Recipe& recipe, const std::string& reason,
                                 const std::string& remedy) {
  throw Error(Failure::input,
              recipe.name + " cannot be built again from its sources, since " + reason,
              remedy + ", or package the op without its sources");
}

/// Whether a build elsewhere gets this library from its own toolkit, framework or C library.
bool comes_with_toolchain(const Path& file, const Toolchain& toolchain) {
  const Path real = real_path(file);
  if (toolchain.framework && holds(real_path(toolchain.framework->root), real)) return true;
  if (has(Strings{"libdl.a", "librt.a", "libpthread.a"}, name_of(file))) return true;
  if (!toolchain.cuda) return false;
  Libraries libraries = available_libraries(toolchain);
  libraries.merge(Libraries(toolchain.cuda->toolkit.libraries));
  return std::ranges::any_of(libraries, [&](const auto& one) {
    // A conda environment's own folder holds other packages' libraries too.
    return real_path(one.second) == real ||
           (real_path(one.second).parent_path() == real.parent_path() &&
            toolchain.cuda->toolkit.layout != Layout::distribution);
  });
}

std::string name_for_loader(const Path& library) {
  // Some are linker scripts.
  const std::string soname =
      read_file(library, 4) == "\177ELF" ? ElfFile(library).dynamic_info().soname : "";
  return soname.empty() ? name_of(library) : soname;
}

/// Leaves no folder in the link: each library is named as another machine can find it.
void link_by_name(Recipe& recipe, const Toolchain& toolchain, bool with_sources) {
  const Strings folders = values_of(own_link_options(recipe), Meaning::library_dir);
  const auto by_name = [&](const Path& file) {
    const std::string name = name_of(file);
    if (comes_with_toolchain(file, toolchain) && starts_with(name, "lib"))
      return name.substr(3, name.find('.') - 3);
    if (is_shared_library(file)) return ":" + name_for_loader(file);
    if (with_sources)
      refuse_sources(recipe, "it also links " + name, "list that library's sources among the op's");
    return ":" + name;
  };
  Options options;
  for (auto one : own_link_options(recipe)) {
    const bool local = one.meaning() == Meaning::library_dir ||
                       (starts_with(one.name(), "-rpath") && !contains(one.value, "ORIGIN"));
    if (local) continue;
    if (path_use(one) == PathUse::linked) {
      one = option(Tool::host, "-l", by_name(one.value));
    } else if (const auto file = find_library(one.value, folders);
               file && one.meaning() == Meaning::library) {
      one.value = by_name(*file);
    }
    options.push_back(one);
  }
  // Options such as --whole-archive must keep their places among the libraries.
  auto libraries = options.end();
  while (libraries != options.begin() && libraries[-1].is(Tool::host, "-l")) --libraries;
  recipe.link_options = spell(Tool::host, {options.begin(), libraries});
  recipe.link_libraries.clear();
  for (; libraries != options.end(); ++libraries)
    recipe.link_libraries.push_back("-l" + libraries->value);
  std::erase_if(recipe.sources, [](const Source& source) { return !language_of(source.path); });
}

/// Takes into the recipe what this machine's variables added to its compiles.
void absorb_environment(Recipe& recipe, const Toolchain& toolchain,
                        const Environment& environment) {
  append(recipe.system_include_dirs, folders_of_environment(environment));
  const auto travelling = [](const HostCompiler& compiler) {
    return options_where(options_in(Tool::host, compiler.options),
                         [](const Option& one) { return !one.has(effect::selects_tools); });
  };
  const Strings first = spell(Tool::host, travelling(toolchain.cxx_compiler()));
  prepend(recipe.cxx_options, first);
  if (!toolchain.cuda) return;
  Options options = travelling(toolchain.host);
  append(options, user_cuda_options(recipe, *toolchain.cuda));
  take_options(options, Meaning::host_compiler);
  recipe.cuda_options = spell(Tool::nvcc, options);
}

/// Refuses options that name a file in a way that cannot be followed to another machine.
void check_options(Recipe& recipe, const FileHashes& read) {
  for (const auto& [tool, words] : option_lists(recipe)) {
    for (const auto& one : options_in(tool, *words)) {
      if (path_use(one)) continue;
      Paths named = named_files({one}).possible;
      if (one.has(effect::selects_tools | effect::uncacheable) && !one.has(effect::writes_files) &&
          one.tool() != Tool::linker)
        named.emplace_back(std::string(line_after(one.value, "=").value_or(one.value)));
      if (one.meaning() == Meaning::unknown) {
        for (const auto& part : split(one.value, ",=")) named.emplace_back(part);
      }
      for (const auto& file : named) {
        if (is_file(file) || (contains(file.string(), "/") && is_folder(file))) {
          refuse_sources(
              recipe,
              "the option " + quote(join(spell(tool, {one}), " ")) + " needs " + file.string(),
              "do without that option");
        }
      }
    }
  }
  const std::string all = join(recipe.definitions, " ") + join(recipe.cuda_options, " ") +
                          join(recipe.cxx_options, " ");
  for (const auto& one : read) {
    if (contains(all, "\"" + one.first.string() + "\"") ||
        contains(all, "<" + one.first.string() + ">")) {
      refuse_sources(recipe, "a macro names " + one.first.string() + " by its whole path",
                     "name it from an include folder");
    }
  }
}

/// The text of a file, in which shipped headers that it names by whole paths are named from it.
std::string shipped_text(const Path& file, const std::set<Path>& files, const ShippedRoots& roots) {
  const std::string text = read_input(file, std::size_t{64} << 20);
  std::string result;
  std::size_t copied = 0;
  for (const auto& name : scan_includes(text).names) {
    const Path header = std::string(name.text);
    if (!header.is_absolute() || !files.contains(header)) continue;
    const auto start = static_cast<std::size_t>(name.text.data() - text.data());
    if (start < copied) continue;
    const Path way =
        ("/" / roots.relative(header)).lexically_relative("/" / roots.relative(file).parent_path());
    result += text.substr(copied, start - 1 - copied) + "\"" + way.string() + "\"";
    copied = start + name.text.size() + 1;
  }
  return result + text.substr(copied);
}

SourceTexts shipped_texts(const Recipe& recipe, const std::set<Path>& files,
                          const ShippedRoots& roots) {
  SourceTexts texts;
  for (const auto& file : files) {
    const std::string text = shipped_text(file, files, roots);
    if (contains(text, ".incbin") || contains(text, ".include \\\""))
      refuse_sources(recipe, name_of(file) + " has the assembler read a file",
                     "turn that file into an array in a header");
    if (texts.emplace(roots.relative(file).string(), text).first->second != text) {
      refuse_sources(recipe,
                     file.string() + " leads through a link to another folder and out of it",
                     "name that folder by its real path");
    }
  }
  // A way through ".." needs each folder on it.
  for (const auto& file : files) {
    for (Path way = file; way.has_relative_path(); way = way.parent_path()) {
      if (name_of(way) != "..") continue;
      const std::string folder = roots.relative(way.parent_path()).string() + "/";
      const auto inside = texts.lower_bound(folder);
      if (inside == texts.end() || !starts_with(inside->first, folder)) texts[folder + ".keep"];
    }
  }
  return texts;
}

}  // namespace

Recipe whole_recipe(const Provenance& op, const Environment& environment) {
  Recipe recipe = op.recipe;
  absorb_environment(recipe, op.toolchain, environment);
  change_paths(recipe, anchored);
  return recipe;
}

Shipment make_shipment(const Provenance& op, bool with_sources, const Context& context) {
  const Environment& environment = op.environment ? *op.environment : context.environment;
  Recipe recipe = whole_recipe(op, environment);
  link_by_name(recipe, op.toolchain, with_sources);
  std::set<Path> files;
  const std::set<Path> foreign = foreign_folders(recipe, op.toolchain, environment);
  if (with_sources) {
    if (!op.inexact.empty())
      refuse_sources(recipe, op.inexact, "give it the ending of its language");
    check_unchanged(op);
    check_options(recipe, op.read);
    files = own_files(recipe, foreign, op.read);
    for (const auto& file : files) {
      if (!op.files || op.files->count(real_path(file)) != 0) continue;
      throw Error(Failure::input,
                  file.string() + " has appeared since " + recipe.name + " was built",
                  "clean the build, and build the op again");
    }
  }

  std::set<Path> used;
  for (const auto& file : files) {
    for (Path way = file.parent_path(); !way.empty() && used.insert(way).second;)
      way = way.parent_path();
  }
  Paths anchors;
  change_paths(recipe, [&](PathUse use, const Path& path) {
    if (use == PathUse::include_dir || use == PathUse::library_dir) {
      if (use == PathUse::library_dir || !used.contains(path) || foreign.contains(path))
        return Path();
      anchors.push_back(path);
    } else if (path.is_absolute()) {
      anchors.push_back(path.parent_path());
    }
    return path;
  });
  const ShippedRoots roots(anchors, files);
  change_paths(recipe, [&](PathUse /*use*/, const Path& path) {
    return path.is_absolute() ? roots.relative(path) : path;
  });
  Strings texts = recipe.definitions;
  for (const auto& list : option_lists(recipe)) append(texts, *list.second);
  for (const auto& text : texts) {
    if (roots.named_in(text))
      context.log.warning("the option " + quote(text) +
                          " puts a path of this machine into the package of " + recipe.name);
  }
  return {recipe, shipped_texts(recipe, files, roots)};
}

Recipe unpacked_recipe(Recipe shipped, const Path& folder, const Paths& library_dirs) {
  change_paths(shipped, [&](PathUse use, const Path& path) {
    const bool travelled = use == PathUse::include_dir || file_status((folder / path).c_str());
    return path.is_relative() && travelled ? absolute_path(folder / path) : path;
  });
  for (const auto& name : values_of(own_link_options(shipped), Meaning::library)) {
    if (const auto file = find_library(name, to_strings(library_dirs))) {
      const std::string place = file->parent_path().string();
      append(shipped.link_options, spell(Tool::host, {option(Tool::host, "-L", place),
                                                      option(Tool::linker, "-rpath", place)}));
    }
  }
  shipped.architectures.clear();
  Options options = options_in(Tool::nvcc, shipped.cuda_options);
  const bool lto = asks_for_device_lto(options);
  if (!take_options(options, Meaning::gpu_code).empty()) {
    if (lto) add_once(options, option(Tool::nvcc, "-dlto"));
    shipped.cuda_options = spell(Tool::nvcc, options);
  }
  return shipped;
}

std::map<std::string, Path> own_shared_libraries(const Provenance& op) {
  std::map<std::string, Path> own;
  for (const auto& file : linked_files(op.recipe)) {
    const std::string real = real_path(file).string();
    const bool of_system =
        starts_with(real, "/usr/lib") || starts_with(real, "/lib") || contains(real, "/sysroot/");
    if (is_shared_library(file) && !of_system && !comes_with_toolchain(file, op.toolchain))
      own.emplace(name_for_loader(file), file);
  }
  return own;
}

}  // namespace cudaop::core
