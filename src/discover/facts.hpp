#pragma once

#include <optional>

#include "base/json.hpp"
#include "discover/search.hpp"

namespace cudaop::core {

/// An answer that was costly to get, kept in the cache for as long as some files stay as they are.
class Fact {
 public:
  /// `question` holds everything that the answer depends on, apart from the watched files.
  Fact(const Search& search, const Strings& question);

  template <typename T>
  std::optional<T> recall() const {
    try {
      if (const auto value = load()) return value->get<T>();
    } catch (const Json::exception&) {  // NOLINT(bugprone-empty-catch): a damaged fact is no fact.
    }
    return std::nullopt;
  }

  /// Best effort: a cache that cannot be written only costs time.
  void remember(const Json& value, const Paths& watched,
                std::optional<std::chrono::seconds> lifetime = std::nullopt) const;

 private:
  std::optional<Json> load() const;

  Path file_;
  bool forget_;
};

}  // namespace cudaop::core
