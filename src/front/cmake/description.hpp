#pragma once

#include <map>

#include "base/environment.hpp"

namespace cudaop::core {

/// What the CMake package writes for the tool: lines of "key value". A key may come many times, and
/// a line without a value counts for nothing.
class Description {
 public:
  /// Reads these files as one.
  explicit Description(const Strings& files);

  const Strings& all(const std::string& key) const;
  /// The last value, or an empty one.
  std::string one(const std::string& key) const { return all(key).empty() ? "" : all(key).back(); }
  bool flag(const std::string& key) const { return !all(key).empty() && is_true(one(key)); }
  /// The items of a CMake list.
  Strings list(const std::string& key) const { return split(one(key), ";"); }
  Strings keys() const;

 private:
  std::map<std::string, Strings> values_;
};

/// The words that an item of COMPILE_OPTIONS or LINK_OPTIONS stands for.
Strings cmake_option_words(const Strings& items);

}  // namespace cudaop::core
