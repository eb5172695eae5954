#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cudaop::core {

using Strings = std::vector<std::string>;

bool starts_with(std::string_view text, std::string_view prefix);
bool ends_with(std::string_view text, std::string_view suffix);
bool contains(std::string_view text, std::string_view part);
bool contains_any(std::string_view text, std::string_view characters);
bool is_digit(char c);
bool is_word_character(char c);

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
std::string_view without_byte_order_mark(std::string_view text);
/// By its byte order mark, or by two ASCII characters at its start.
bool is_utf16(std::string_view text);

/// The non-empty pieces between any of `separators`. They point into `text`.
std::vector<std::string_view> pieces(std::string_view text, std::string_view separators);
Strings split(std::string_view text, std::string_view separators);
std::string join(const Strings& parts, std::string_view separator);

/// The text from the first `marker` to the end of its line, without the marker.
std::optional<std::string_view> line_after(std::string_view text, std::string_view marker);

/// A number that fills the whole of `text`.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// `text` in quotes, cut short and with control characters made visible, for a message.
std::string quote(std::string_view text);

/// The letters that must be added, dropped or replaced to turn one word into the other.
std::size_t edit_distance(std::string_view a, std::string_view b);

/// A C++ symbol as the source spells it. Any other name stays as it is.
std::string demangled(const std::string& name);

/// The same words as a POSIX shell would see, with nothing expanded.
Strings shell_words(std::string_view text);
std::string shell_quote(std::string_view word);
std::string shell_line(const Strings& words);

/// For use within double quotes in CMake, as one item of a list.
std::string cmake_escaped(std::string_view text);

template <typename Range, typename Value>
bool has(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

template <typename T>
void append(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

template <typename T>
void prepend(std::vector<T>& list, const std::vector<T>& first) {
  list.insert(list.begin(), first.begin(), first.end());
}

template <typename T>
void add_once(std::vector<T>& list, const typename std::vector<T>::value_type& value) {
  if (!has(list, value)) list.push_back(value);
}

template <typename T>
void sort_unique(std::vector<T>& list) {
  std::sort(list.begin(), list.end());
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

}  // namespace cudaop::core
