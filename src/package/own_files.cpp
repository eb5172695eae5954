#include "package/own_files.hpp"

#include "base/error.hpp"
#include "cache/include_scan.hpp"
#include "cache/input_record.hpp"
#include "command/parse_options.hpp"
#include "package/recipe_paths.hpp"
#include "plan/compile_parts.hpp"

namespace cudaop::core {
namespace {

/// Where one compile looks for headers, in the compiler's order.
struct HeaderSearch {
  Paths quoted;
  Paths folders;
  Strings forced;
  Strings macros;

  HeaderSearch(const Recipe& recipe, const Options& options)
      : folders(recipe.include_dirs),
        forced(values_of(options, Meaning::forced_include)),
        macros(values_of(options, Meaning::macro)) {
    append(macros, recipe.definitions);
    for (const auto& folder : values_of(options, Meaning::include_dir))
      folders.emplace_back(folder);
    append(folders, recipe.system_include_dirs);
    Paths last;
    for (const auto& one : options) {
      if (one.meaning() != Meaning::other_include_dir) continue;
      (one.name() == "-iquote"         ? quoted
       : contains(one.name(), "after") ? last
                                       : folders)
          .emplace_back(one.value);
    }
    append(folders, last);
  }
};

/// Follows the includes of the sources that share one search.
class IncludeWalk {
 public:
  IncludeWalk(HeaderSearch search, const std::set<Path>& foreign)
      : search_(std::move(search)), foreign_(foreign) {}

  void add(const Path& file) {
    // By real folder, so that a cycle through ".." or a link ends.
    if (++visits_[real_path(file.parent_path()) / file.filename()] <= most_spellings &&
        normal_.insert(file.lexically_normal()).second)
      files_.push_back(file);
  }

  const Paths& finish() {
    for (const auto& name : search_.forced) find(name, Path(), /*quoted=*/true, /*every=*/false);
    for (const auto& macro : search_.macros)
      note_macros("#define M " + std::string(line_after(macro, "=").value_or("")), Path());
    for (std::size_t next = 0; next < files_.size();) {
      while (next < files_.size()) scan(Path(files_[next++]));
      if (!computed_) break;
      for (const auto& [name, folder] : std::exchange(in_macros_, {}))
        find(name, folder, /*quoted=*/true, /*every=*/false);
    }
    return files_;
  }

 private:
  static constexpr int most_spellings = 8;

  void note_macros(const std::string& text, const Path& folder) {
    for (const auto& name : header_names_in_macros(text)) in_macros_.emplace(name.text, folder);
  }

  void scan(const Path& file) {
    const std::string text = with_plain_directives(read_input(file, std::size_t{64} << 20));
    const IncludeScan found = scan_includes(text);
    computed_ = computed_ || found.computed;
    note_macros(text, file.parent_path());
    const bool looks_further = contains(text, "include_next");
    for (const auto& name : found.names) {
      const std::string_view before(text.data(), name.text.data() - text.data());
      const std::string_view line = trim(before.substr(before.find_last_of("\r\n") + 1));
      if (starts_with(line, "//") || (starts_with(line, "*") && !contains(line, "*/"))) continue;
      find(std::string(name.text), file.parent_path(), name.quoted, looks_further);
    }
  }

  void find(const std::string& name, const Path& beside, bool quoted, bool every) {
    if (name[0] == '/') {
      const Paths foreign(foreign_.begin(), foreign_.end());
      if (is_file(name) && !lies_in_any(name, foreign) && !is_within(name, "/usr/include"))
        add(name);
      return;
    }
    if (quoted && !beside.empty() && is_file(beside / name)) {
      add(beside / name);
      if (!every) return;
    }
    if (!searched_.emplace(name, quoted, every).second) return;
    for (const Paths* folders : {&search_.quoted, &search_.folders}) {
      if (folders == &search_.quoted && !quoted) continue;
      for (const auto& folder : *folders) {
        if (!is_file(folder / name)) continue;
        if (!foreign_.contains(folder)) add(folder / name);
        if (!every) return;
      }
    }
  }

  HeaderSearch search_;
  const std::set<Path>& foreign_;
  Paths files_;
  std::set<Path> normal_;
  std::map<Path, int> visits_;
  std::set<std::tuple<std::string, bool, bool>> searched_;
  /// Names that count if some #include takes its name from a macro.
  std::set<std::pair<std::string, Path>> in_macros_;
  bool computed_ = false;
};

}  // namespace

FileHashes own_inputs(std::string_view record, const Compile& compile, const Toolchain& toolchain) {
  Paths foreign = foreign_headers(toolchain);
  append(foreign, compile.builtin_dirs);
  for (const auto& folder : Paths(foreign)) add_once(foreign, real_path(folder));
  FileHashes own;
  for (const auto& [file, hash] : recorded_hashes(record, compile.roots())) {
    if (file == compile.source ||
        (!lies_in_any(file, foreign) && !lies_in_any(real_path(file), foreign)))
      own.emplace(absolute_path(file), hash);
  }
  return own;
}

FileHashes own_link_inputs(std::string_view record, const Toolchain& toolchain) {
  std::set<Path> of_toolkit;
  for (const auto& [name, file] : toolchain.cuda ? toolchain.cuda->toolkit.libraries : Libraries())
    of_toolkit.insert(real_path(file));
  FileHashes own;
  for (const auto& [file, hash] : recorded_hashes(record, {})) {
    const Path real = real_path(file);
    const bool of_system = lies_in_any(real, {"/usr/lib", "/usr/lib64", "/lib", "/lib64"}) ||
                           contains(real.string(), "/lib/gcc/") ||
                           contains(real.string(), "/sysroot/");
    if (!of_system && !of_toolkit.contains(real)) own.emplace(absolute_path(file), hash);
  }
  return own;
}

Paths folders_of_environment(const Environment& environment) {
  Paths folders;
  for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"}) {
    for (const auto& folder : environment.paths(name)) add_once(folders, absolute_path(folder));
  }
  return folders;
}

std::set<Path> foreign_folders(Recipe recipe, const Toolchain& toolchain,
                               const Environment& environment) {
  std::set<Path> known(toolchain.host.include_dirs.begin(), toolchain.host.include_dirs.end());
  for (const auto& folder : folders_of_environment(environment)) known.erase(real_path(folder));
  Paths more = foreign_headers(toolchain);
  more.emplace_back("/usr/include");
  if (toolchain.framework) more.push_back(toolchain.framework->root / "lib");
  if (toolchain.cuda) append(more, toolchain.cuda->nvcc().include_dirs);
  for (const auto& folder : more) known.insert(real_path(folder));

  std::set<Path> foreign;
  change_paths(recipe, [&](PathUse use, const Path& path) {
    // Any toolkit's, or a view of one.
    const bool of_cuda = use == PathUse::include_dir && is_file(path / "cuda_runtime_api.h");
    if (of_cuda || known.contains(real_path(path))) foreign.insert(path);
    return path;
  });
  return foreign;
}

std::set<Path> own_files(Recipe recipe, const std::set<Path>& foreign, const FileHashes& read) {
  std::set<Path> files;
  Paths folders;
  change_paths(recipe, [&](PathUse use, const Path& path) {
    if (use == PathUse::file && is_file(path)) files.insert(path);
    if (use == PathUse::source) folders.push_back(path.parent_path());
    if (use == PathUse::include_dir && !foreign.contains(path)) folders.push_back(path);
    return path;
  });
  std::map<std::pair<Tool, Strings>, IncludeWalk> walks;
  const auto walk_from = [&](const Source& source, Tool tool, Strings words) {
    auto walk = walks.find({tool, words});
    if (walk == walks.end()) {
      IncludeWalk fresh(HeaderSearch(recipe, options_in(tool, words)), foreign);
      walk = walks.emplace(std::pair(tool, std::move(words)), std::move(fresh)).first;
    }
    walk->second.add(source.path);
  };
  for (const auto& source : recipe.sources) {
    const auto language = language_of(source.path);
    if (!language) continue;
    const bool cuda = language == Language::cuda;
    Strings words = cuda ? recipe.cuda_options : recipe.cxx_options;
    append(words, source.options);
    walk_from(source, cuda ? Tool::nvcc : Tool::host, words);
    if (cuda && recipe.cuda_optional) walk_from(source, Tool::host, recipe.cxx_options);
    files.insert(source.path);
  }
  std::set<Path> real;
  for (auto& walk : walks) {
    for (const auto& file : walk.second.finish()) {
      files.insert(file);
      real.insert(real_path(file));
    }
  }
  for (const auto& one : read) {
    if (!real.contains(real_path(one.first)) && lies_in_any(one.first, folders))
      files.insert(one.first);
  }
  return files;
}

Paths linked_files(const Recipe& recipe) {
  const Options options = own_link_options(recipe);
  const Strings folders = values_of(options, Meaning::library_dir);
  Paths files;
  for (const auto& one : options) {
    const Path file = one.meaning() == Meaning::library
                          ? find_library(one.value, folders).value_or("")
                      : one.meaning() == Meaning::input ? Path(one.value)
                                                        : Path();
    if (is_file(file)) add_once(files, absolute_path(file));
  }
  return files;
}

void check_unchanged(const Provenance& op) {
  FileHashes files = op.read;
  files.insert(op.perhaps_read.begin(), op.perhaps_read.end());
  for (const auto& [file, hash] : files) {
    if (hash_file(file) == hash) continue;
    throw Error(Failure::input,
                file.string() + " has changed since " + op.recipe.name + " was built",
                "build the op again first, from clean if the build has nothing to do");
  }
}

}  // namespace cudaop::core
