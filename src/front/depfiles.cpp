#include "front/depfiles.hpp"

#include <set>

#include "command/depfile.hpp"
#include "command/parse_command.hpp"
#include "op/fast_compile.hpp"

namespace cudaop::core {
namespace {

/// The ways by which a command leads the compiler to files.
class Ways {
 public:
  explicit Ways(const Compile& given) {
    add(parent_or_here(given.source));
    for (const auto& one : given.options) {
      if (one.meaning() == Meaning::include_dir || one.meaning() == Meaning::other_include_dir)
        add(one.value);
      if (one.meaning() == Meaning::forced_include && is_file(one.value))
        add(parent_or_here(one.value));
    }
  }

  /// The file's name by the nearest folder. A build generates files below the working folder, so
  /// one of those gets both names if a relative and an absolute folder lead to it.
  Paths names_of(const Path& file) const {
    const Path whole = absolute_path(file);
    Paths names;
    for (Path folder = whole; folder.has_relative_path();) {
      folder = folder.parent_path();
      const auto [first, end] = spellings_.equal_range(folder.string());
      for (auto one = first; one != end; ++one) {
        if (!names.empty() && names[0].is_absolute() == one->second.is_absolute()) continue;
        const std::string rest = whole.string().substr(folder == "/" ? 1 : folder.size() + 1);
        names.push_back(one->second == "." ? Path(rest) : one->second / rest);
        if (names.size() == 2 || !lies_in_any(whole, {here_})) return names;
      }
    }
    return names.empty() ? Paths{whole} : names;
  }

 private:
  void add(const Path& folder) { spellings_.emplace(absolute_path(folder).string(), folder); }

  Path here_ = absolute_path(".");
  std::multimap<std::string, Path> spellings_;
};

/// -MT is taken as it is. nvcc knows only the last.
std::string targets_of(const Compile& given) {
  Strings targets;
  for (const auto& one : given.options) {
    if (one.is(Tool::nvcc, "-MT")) targets.clear();
    if (one.name() == "-MT") targets.push_back(one.value);
    if (one.name() == "-MQ") targets.push_back(escape_for_make(one.value));
  }
  return targets.empty() ? escape_for_make(given.output.string()) : join(targets, " ");
}

}  // namespace

void write_depfile(const Compile& given, const Paths& read) {
  const Ways ways(given);
  Paths names = {given.source};
  std::set<std::string> seen = {absolute_path(given.source).string()};
  for (const auto& file : read) {
    if (seen.insert(absolute_path(file).string()).second) append(names, ways.names_of(file));
  }
  std::string text = format_rule(targets_of(given), names);
  const bool with_empty_rules = has_option(given.options, given.tool, "-MP");
  for (std::size_t i = 1; with_empty_rules && i < names.size(); ++i)
    text += format_depfile(names[i].string(), {});
  replace_file(given.depfile->file, text);
}

void add_prerequisite(const CommandLine& line, const Path& file) {
  const auto step = step_in(line);
  const Compile* compile = std::get_if<Compile>(&step);
  if (compile == nullptr || !compile->depfile || !is_file(compile->depfile->file)) return;
  const Path& depfile = compile->depfile->file;
  replace_file(depfile, with_prerequisite(read_file(depfile).value_or(""), file));
}

void keep_out_of_date(const CommandLine& line) { add_prerequisite(line, never_there()); }

void follow_fast_compile(const CommandLine& line, const Context& context) {
  if (line.tool == Tool::nvcc && !fast_compile_level(context.environment).empty())
    keep_out_of_date(line);
}

}  // namespace cudaop::core
