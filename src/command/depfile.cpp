#include "command/depfile.hpp"

#include "base/files.hpp"

namespace cudaop::core {
namespace {

std::string_view after_target(std::string_view text) {
  const auto colon = text.find(':');
  return colon == std::string_view::npos ? std::string_view() : text.substr(colon + 1);
}

}  // namespace

Paths parse_depfile(std::string_view text) {
  text = after_target(text);
  Paths paths;
  std::string path;
  const auto finish = [&] {
    if (!path.empty()) paths.emplace_back(std::exchange(path, {}));
  };
  for (std::size_t i = 0; i < text.size() && text[i] != '\n'; ++i) {
    const auto run_end = std::min(text.find_first_not_of('\\', i), text.size());
    const std::size_t backslashes = run_end - i;
    const char c = run_end < text.size() ? text[run_end] : '\n';
    i = run_end;
    if (c == ' ' || c == '\t') {
      path.append(backslashes / 2, '\\');
      if (backslashes % 2 == 1) {
        path += c;
      } else {
        finish();
      }
    } else if (c == '\n' || c == '\r') {
      finish();
      if (backslashes > 0 && text.substr(std::min(i, text.size()), 2) == "\r\n") ++i;
    } else {
      path.append(backslashes - (backslashes > 0 && (c == '#' || c == ':') ? 1 : 0), '\\') += c;
      if (text.substr(i, 2) == "$$") ++i;
    }
  }
  finish();
  return paths;
}

Paths parse_nvcc_depfile(std::string_view text) {
  Paths paths;
  for (auto line : pieces(after_target(text), "\r\n")) {
    const bool continued = ends_with(line, " \\");
    if (continued) line.remove_suffix(2);
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    if (!line.empty()) paths.emplace_back(replace_all(line, "\\ ", " "));
    if (!continued) break;
  }
  return paths;
}

std::string format_nvcc_depfile(const std::string& target, const Strings& files,
                                bool with_empty_rules) {
  Strings names;
  for (const auto& file : files) names.push_back(replace_all(file, " ", "\\ "));
  std::string text = target + " : " + join(names, " \\\n    ") + "\n";
  for (std::size_t i = 1; with_empty_rules && i < names.size(); ++i)
    text += "\n" + names[i] + ":\n";
  return text;
}

Paths parse_link_trace(std::string_view text) {
  Paths files;
  for (auto line : pieces(text, "\r\n")) {
    if (starts_with(line, "trace: ")) line.remove_prefix(7);
    // Linkers write "FILE", "ARCHIVE(member)", "(ARCHIVE)member" or "-lname (FILE)".
    const auto open = line.find('(');
    const auto inside =
        open == std::string_view::npos ? line : line.substr(open + 1, line.rfind(')') - open - 1);
    for (const auto candidate : {line, line.substr(0, line.rfind('(')), inside}) {
      if (!is_file(std::string(candidate))) continue;
      add_once(files, std::string(candidate));
      break;
    }
  }
  return files;
}

Paths parse_link_depfile(std::string_view text) {
  Paths files = parse_depfile(text);
  append(files, parse_nvcc_depfile(text));
  std::erase_if(files, std::not_fn(is_file));
  sort_unique(files);
  return files;
}

std::string with_prerequisite(std::string depfile, const Path& file) {
  if (!ends_with(depfile, "\n")) depfile += '\n';
  std::size_t end = depfile.find('\n');
  while (end > 0 && end + 1 < depfile.size() && depfile[end - 1] == '\\')
    end = depfile.find('\n', end + 1);
  const std::string name = escape_for_make(file.string());
  return depfile.insert(end, " \\\n    " + name) + "\n" + name + ":\n";
}

std::string escape_for_make(const std::string& path) {
  std::string escaped;
  std::size_t backslashes = 0;
  for (const char c : path) {
    // Backslashes are doubled only where they come before a blank.
    if (c == ' ' || c == '\t') escaped.append(backslashes + 1, '\\');
    if (c == '#' || c == ':') escaped += '\\';
    if (c == '$') escaped += '$';
    escaped += c;
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  return escaped;
}

std::string format_rule(const std::string& targets, const Paths& prerequisites) {
  std::string text = targets + ":";
  for (const auto& path : prerequisites)
    text.append(" \\\n  ").append(escape_for_make(path.string()));
  return text + "\n";
}

}  // namespace cudaop::core
