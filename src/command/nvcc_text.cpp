#include "command/nvcc_text.hpp"

#include "base/error.hpp"

namespace cudaop::core {
namespace {

/// Cuts `text` at the separators outside double quotes.
Strings split_like_nvcc(std::string_view text, std::string_view separators, bool keep_quotes) {
  Strings items(1);
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') quoted = !quoted;
    if (c == '\\' && i + 1 < text.size()) {
      items.back() += text[++i];
    } else if (!quoted && contains(separators, {&c, 1})) {
      items.emplace_back();
    } else if (c != '"' || keep_quotes) {
      items.back() += c;
    }
  }
  std::erase(items, "");
  return items;
}

}  // namespace

Strings nvcc_list(std::string_view text) {
  return split_like_nvcc(text, ",", /*keep_quotes=*/true);
}

Strings nvcc_words(std::string_view text) {
  return split_like_nvcc(text, " \t\r\n", /*keep_quotes=*/false);
}

Strings host_words(std::string_view value) { return shell_words(join(nvcc_list(value), " ")); }

std::string through_to_host(std::string_view word) {
  std::string escaped = "-Xcompiler=";
  for (const char c : shell_quote(word)) {
    if (c == '\\' || c == ',' || c == '"') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

bool nvcc_takes_source(const Path& source) {
  return !contains_any(source.string(), "$`\"\\") &&
         !contains_any(name_of(source), ",'=;&|<>()*?#");
}

bool nvcc_takes_compiler(const Path& compiler) {
  // It puts the folder in double quotes and leaves the name bare.
  return !contains_any(compiler.string(), "$`\"\\") &&
         shell_quote(name_of(compiler)) == name_of(compiler);
}

void check_nvcc_can_name(const std::string& path) {
  if (contains_any(path, "\"\\")) {
    throw Error(Failure::input,
                "nvcc cannot work with the double quote or backslash in " + quote(path),
                "rename that file or folder");
  }
}

}  // namespace cudaop::core
