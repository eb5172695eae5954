#include "cache/include_scan.hpp"

#include <set>

#include "base/files.hpp"

namespace cudaop::core {
namespace {

void skip_blanks(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\\\r\n"), text.size()));
}

/// The rest of a directive, with the lines that continue it.
std::string_view logical_line(std::string_view text) {
  auto end = text.find('\n');
  while (end != std::string_view::npos &&
         (ends_with(text.substr(0, end), "\\") || ends_with(text.substr(0, end), "\\\r")))
    end = text.find('\n', end + 1);
  return text.substr(0, end);
}

bool is_path_character(char c) { return is_word_character(c) || contains("./+-", {&c, 1}); }

/// Names that stand bare, for a macro to put in quotes.
void add_bare_names(std::vector<IncludeScan::Name>& names, std::string_view line) {
  static const Strings endings = {"h", "hh", "hpp", "hxx", "cuh", "inc", "inl"};
  for (auto dot = line.find('.'); dot != std::string_view::npos; dot = line.find('.', dot + 1)) {
    auto end = dot + 1;
    while (end < line.size() && is_word_character(line[end])) ++end;
    if (!has(endings, line.substr(dot + 1, end - dot - 1)) ||
        (end < line.size() &&
         (is_path_character(line[end]) || contains("\">", line.substr(end, 1)))))
      continue;
    auto start = dot;
    while (start > 0 && is_path_character(line[start - 1])) --start;
    names.push_back({line.substr(start, end - start), true});
  }
}

}  // namespace

std::vector<IncludeScan::Name> header_names_in_macros(std::string_view source) {
  std::vector<IncludeScan::Name> names;
  for (auto at = source.find('#'); at != std::string_view::npos; at = source.find('#')) {
    source.remove_prefix(at + 1);
    skip_blanks(source);
    const bool defines = starts_with(source, "define");
    if (!defines && !starts_with(source, "if") && !starts_with(source, "elif")) continue;
    const std::string_view line = logical_line(source);
    source.remove_prefix(line.size());
    add_bare_names(names, line);
    for (std::size_t open = 1; open < line.size(); ++open) {
      const bool quoted = line[open] == '"';
      if ((!quoted && line[open] != '<') || is_word_character(line[open - 1])) continue;
      auto end = open + 1;
      while (end < line.size() && is_path_character(line[end])) ++end;
      const std::string_view name = line.substr(open + 1, end - open - 1);
      // Most strings in macros name no file, and each would be looked for on every hit.
      if (!name.empty() && line.substr(end, 1) == (quoted ? "\"" : ">") &&
          (!quoted || !defines || contains(name, ".")))
        names.push_back({name, quoted});
    }
  }
  return names;
}

std::string with_plain_directives(std::string_view source) {
  return replace_all(replace_all(replace_all(source, "\\\r\n", ""), "\\\n", ""), "%:", "#");
}

IncludeScan scan_includes(std::string_view source) {
  constexpr std::string_view word = "include";
  constexpr std::size_t longest_name = 4096;
  IncludeScan scan;
  for (auto at = source.find(word); at != std::string_view::npos; at = source.find(word, at + 1)) {
    const std::string_view before = source.substr(0, at);
    const auto last = before.find_last_not_of(" \t\\\r\n");
    const bool directive = last != std::string_view::npos &&
                           (before[last] == '#' || ends_with(before.substr(0, last + 1), "*/"));
    if (!directive && !ends_with(before, "__has_")) continue;

    std::string_view rest = source.substr(at + word.size(), longest_name);
    if (starts_with(rest, "_next")) rest.remove_prefix(5);
    skip_blanks(rest);
    if (!directive) {
      if (!starts_with(rest, "(")) continue;
      rest.remove_prefix(1);
      skip_blanks(rest);
    }
    const bool quoted = starts_with(rest, "\"");
    const auto end =
        quoted || starts_with(rest, "<") ? rest.find_first_of(quoted ? "\"\n" : ">\n", 1) : 0;
    if (end == 0) {
      scan.computed = true;
    } else if (end != std::string_view::npos && end > 1 && rest[end] != '\n') {
      scan.names.push_back({rest.substr(1, end - 1), quoted, directive});
    }
  }
  return scan;
}

std::vector<std::string_view> names_in_line_directives(std::string_view source) {
  std::vector<std::string_view> names;
  for (auto line : pieces(without_byte_order_mark(source), "\r\n")) {
    skip_blanks(line);
    if (!starts_with(line, "#")) continue;
    line = trim(line.substr(1));
    const auto open = line.find('"');
    if ((starts_with(line, "line") || (!line.empty() && is_digit(line[0]))) &&
        open != line.rfind('"'))
      names.push_back(line.substr(open + 1, line.find('"', open + 1) - open - 1));
  }
  return names;
}

ReachableFiles reachable_files(const Paths& sources, const Paths& folders) {
  ReachableFiles reachable{sources, {}};
  std::set<std::string> tried;
  // By real folder, so that a cycle through ".." or a link ends.
  std::set<Path> seen;
  const auto reach = [&](const Path& path) {
    if (tried.insert(path.string()).second && is_file(path) &&
        seen.insert(real_path(path.parent_path()) / path.filename()).second) {
      reachable.files.push_back(path);
    }
  };
  for (std::size_t i = 0; i < reachable.files.size(); ++i) {
    const Path file = reachable.files[i];
    const std::string text = with_plain_directives(read_file(file).value_or(""));
    const IncludeScan scan = scan_includes(text);
    if (scan.computed) reachable.with_computed_names.push_back(file);
    for (const auto& [name, quoted, included] : scan.names) {
      if (name[0] == '/') {
        reach(std::string(name));
        continue;
      }
      if (quoted) reach(file.parent_path() / std::string(name));
      for (const auto& folder : folders) reach(folder / std::string(name));
    }
  }
  return reachable;
}

}  // namespace cudaop::core
