#pragma once

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

namespace cudaop::detail {

using Words = std::vector<std::string>;

inline Words split_list(const std::string& text, char separator) {
  Words words;
  for (std::size_t at = 0; at < text.size();) {
    // In parentheses, since <windows.h> may have made min a macro.
    const std::size_t end = (std::min)(text.find(separator, at), text.size());
    if (end > at) words.push_back(text.substr(at, end - at));
    at = end + 1;
  }
  return words;
}

inline std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

}  // namespace cudaop::detail
