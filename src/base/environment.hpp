#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/path.hpp"

namespace cudaop::core {

/// A set of variables. One that is empty or blank counts as unset.
struct Environment {
  std::map<std::string, std::string> variables;

  /// The value without surrounding blanks.
  std::optional<std::string> get(const std::string& name) const;
  /// The entries of a colon-separated list.
  Paths paths(const std::string& name) const;
  void unset(const Strings& names) {
    for (const auto& name : names) variables.erase(name);
  }
  /// See `is_true`.
  bool flag(const std::string& name) const;
};

/// False for 0, off, no, n and false in any case; true for any other word.
bool is_true(const std::string& value);

}  // namespace cudaop::core
