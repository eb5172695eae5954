#pragma once

#include <bitset>

#include "trim/outline.hpp"

namespace cudaop::core {

/// A set of namespaces. Where there are more than it has bits, some share one, so a set may hold
/// too many but never too few.
using Namespaces = std::bitset<512>;

/// Which namespaces a lookup may search. It goes by their last names alone.
class NamespaceMap {
 public:
  NamespaceMap(const Outline& outline, const Tokens& tokens);

  /// Where it belongs, which for `void a::B::c() {}` is not where it stands.
  Namespaces home_of(const Outline::Item& item) const;
  /// For a plain name that stands in one of these.
  Namespaces searched_from(const Namespaces& inner) const;
  /// For `name::x`. None if no namespace has that name.
  const Namespaces& searched_in(Word name) const;
  /// For the name at that token: by what stands before it, or else `plain`.
  Namespaces searched_before(const Tokens& tokens, std::size_t at, const Namespaces& plain) const;

 private:
  std::vector<std::size_t> bits_;
  // For each bit: itself with those around it, and itself with those of its `using namespace`.
  std::vector<Namespaces> enclosing_;
  std::vector<Namespaces> nominated_;
  std::unordered_map<Word, Namespaces> by_name_;
};

/// The last name of the `using namespace` or `namespace a =` that has its keyword `namespace`
/// there.
Word namespace_named_at(const Tokens& tokens, std::size_t keyword);

}  // namespace cudaop::core
