#include "front/cmake/description.hpp"

#include "base/files.hpp"

namespace cudaop::core {

Description::Description(const Strings& files) {
  for (const auto& file : files) {
    const std::string text = read_input(file, std::size_t{64} << 20);
    for (const auto line : pieces(text, "\r\n")) {
      const auto value = line_after(line, " ").value_or("");
      if (!value.empty()) values_[std::string(line.substr(0, line.find(' ')))].emplace_back(value);
    }
  }
}

const Strings& Description::all(const std::string& key) const {
  static const Strings none;
  const auto found = values_.find(key);
  return found == values_.end() ? none : found->second;
}

Strings Description::keys() const {
  Strings names;
  for (const auto& entry : values_) names.push_back(entry.first);
  return names;
}

Strings cmake_option_words(const Strings& items) {
  Strings words;
  for (const auto& item : items) {
    append(words, starts_with(item, "SHELL:")    ? shell_words(item.substr(6))
                  : starts_with(item, "LINKER:") ? Strings{"-Wl," + item.substr(7)}
                                                 : Strings{item});
  }
  return words;
}

}  // namespace cudaop::core
