#pragma once

#include <optional>

#include "base/path.hpp"

namespace cudaop::core {

/// A record from another machine or environment has none of the stamps that the files have here.
/// This remembers what reading them has shown, so that they are read once and not at every hit.
/// A finding is a hash of a file's path, its stamp and what it was found to hold.
class Confirmed {
 public:
  explicit Confirmed(Path file) : file_(std::move(file)) {}

  bool has(const std::string& finding);
  void add(const std::string& finding) { added_.push_back(finding); }
  /// Best effort: what is lost is found out again.
  void save();

 private:
  Path file_;
  /// The findings in their order, with nothing between them.
  std::optional<std::string> text_;
  std::vector<std::string_view> stored_;
  Strings added_;
};

}  // namespace cudaop::core
