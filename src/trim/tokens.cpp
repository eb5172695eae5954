#include "trim/tokens.hpp"

#include <array>
#include <limits>

namespace cudaop::core {
namespace {

constexpr std::size_t unclosed = std::string_view::npos;

bool continues_word(char c) {
  return is_word_character(c) || c == '$' || c == '\\' || static_cast<unsigned char>(c) >= 0x80;
}

std::size_t end_of_quoted(std::string_view text, std::size_t start) {
  for (std::size_t at = start + 1; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == text[start]) return at + 1;
    if (text[at] == '\\') ++at;
  }
  return unclosed;
}

std::size_t end_of_raw_string(std::string_view text, std::size_t quote_at) {
  const std::size_t open = text.find('(', quote_at);
  if (open == unclosed) return unclosed;
  const std::string ending =
      ")" + std::string(text.substr(quote_at + 1, open - quote_at - 1)) + '"';
  const std::size_t close = text.find(ending, open);
  return close == unclosed ? unclosed : close + ending.size();
}

std::size_t end_of_number(std::string_view text, std::size_t at) {
  while (at < text.size() && (continues_word(text[at]) || text[at] == '.' || text[at] == '\''))
    ++at;
  return at;
}

/// Only what could be mistaken for an angle bracket, a colon, a dot or an equals sign is joined.
std::size_t length_of_punctuation(std::string_view rest) {
  constexpr std::array<std::string_view, 9> joined = {
      "::", "->", "...", "<=>", "<=", ">=", "<<", "==", "!="};
  for (const auto one : joined) {
    if (rest[0] == one[0] && rest.starts_with(one)) return one.size();
  }
  return 1;
}

bool is_raw_prefix(std::string_view word) {
  return word == "R" || word == "LR" || word == "uR" || word == "UR" || word == "u8R";
}

}  // namespace

std::optional<std::string_view> marked_file(std::string_view line) {
  const std::size_t open = line.find('"');
  if (!line.starts_with("# ") || open == unclosed || !is_digit(line[2])) return std::nullopt;
  return line.substr(open + 1, line.rfind('"') - open - 1);
}

bool marks_system_header(std::string_view marker) {
  return contains(marker.substr(marker.rfind('"')), "3");
}

Word Tokens::word_for(std::string_view spelling) const {
  const auto found = words_.find(spelling);
  return found == words_.end() ? no_word : found->second;
}

std::optional<Tokens> Tokens::of(std::string_view text, const OriginOf& origin_of) {
  if (text.size() >= std::numeric_limits<std::uint32_t>::max()) return std::nullopt;
  Tokens result;
  result.source_ = text;
  std::vector<Token>& tokens = result.tokens_;
  tokens.reserve(text.size() / 4);
  std::vector<std::size_t> open_brackets;
  std::unordered_map<std::string_view, Origin> origins;
  Origin origin = Origin::user;

  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    const char c = text[at];
    end = at + 1;
    if (c == ' ' || (c >= '\t' && c <= '\r')) continue;
    if (c == '#') {
      end = std::min(text.find('\n', at), text.size());
      const std::string_view line = text.substr(at, end - at);
      if (const auto file = marked_file(line)) {
        // Later markers also call a user's line the system's, if a macro of that expands in it.
        const auto [known, is_new] = origins.try_emplace(*file);
        if (is_new) known->second = origin_of(*file);
        if (is_new && known->second == Origin::user && marks_system_header(line))
          known->second = Origin::system;
        origin = known->second;
      }
      continue;
    }

    Word word = no_word;
    if (is_digit(c)) {
      end = end_of_number(text, at);
    } else if (continues_word(c)) {
      while (end < text.size() && continues_word(text[end])) ++end;
      const std::string_view spelling = text.substr(at, end - at);
      if (end < text.size() && text[end] == '"' && is_raw_prefix(spelling))
        end = end_of_raw_string(text, end);
      else
        word = result.words_.try_emplace(spelling, result.word_count()).first->second;
    } else if (c == '"' || c == '\'') {
      end = end_of_quoted(text, at);
    } else if (c == '(' || c == '[' || c == '{') {
      open_brackets.push_back(tokens.size());
    } else if (c == ')' || c == ']' || c == '}') {
      if (open_brackets.empty()) return std::nullopt;
      Token& opener = tokens[open_brackets.back()];
      if (text[opener.offset] != (c == ')' ? '(' : c == ']' ? '[' : '{')) return std::nullopt;
      opener.span = static_cast<std::uint32_t>(tokens.size() + 1 - open_brackets.back());
      open_brackets.pop_back();
    } else {
      end = at + length_of_punctuation(text.substr(at));
    }
    if (end == unclosed) return std::nullopt;
    tokens.push_back({.offset = static_cast<std::uint32_t>(at),
                      .length = static_cast<std::uint32_t>(end - at),
                      .word = word,
                      .origin = origin});
  }
  if (!open_brackets.empty()) return std::nullopt;
  tokens.push_back({.offset = static_cast<std::uint32_t>(text.size())});
  return result;
}

}  // namespace cudaop::core
