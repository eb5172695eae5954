#pragma once

#include "trim/types.hpp"

// A translation unit, with where each declaration belongs and where each name is looked for.

namespace cudaop::core {

/// Where a declaration belongs, and what it is for.
struct Home {
  Namespaces namespaces;
  /// Where the plain names in it are looked for.
  Namespaces searched;
  /// The outermost class, for a member that is defined outside it.
  Word owner = no_word;
  /// See `TypeIndex::required_by`.
  std::vector<NamedType> required_types = {};
};

/// What the name at one token can refer to, besides a member of any class.
struct Reference {
  Namespaces namespaces;
  /// No `::`, dot or arrow stands before it.
  bool is_plain = false;
  /// Arguments or template arguments follow it.
  bool is_call = false;
};

class Program {
 public:
  using Item = Outline::Item;

  /// Both must outlive it.
  Program(const Outline& outline, const Tokens& text);

  const Tokens& tokens;
  const std::vector<Item>& items;
  NamespaceMap namespaces;
  TypeIndex types;
  /// One for each item.
  std::vector<Home> homes;

  /// Calls `visit` for each name that is looked up in that part of an item.
  void for_each_reference(std::size_t index, TokenRange range,
                          const std::function<void(std::size_t, const Reference&)>& visit) const;

  /// A constructor, a destructor or an operator.
  bool is_called_unnamed(const Item& function) const;

 private:
  Home home_of(const Item& item);
  Reference reference_at(std::size_t at, const Namespaces& searched) const;

  std::unordered_map<Namespaces, Namespaces> searched_from_;
};

/// It is the user's, or it does something by just being there.
inline bool always_stays(const Outline::Item& item) {
  return !item.parent && (!item.is_trimmable || item.stands_alone);
}

/// The lookups that some part of a program makes.
class Lookups {
 public:
  explicit Lookups(const Program& program);

  void add(Word word, const Reference& reference);
  void add_member(Word word) { as_member_[word] = true; }
  /// For an item that has become one of the part.
  void add_declared(std::size_t index);

  bool has_member(Word word) const { return as_member_[word]; }
  bool all_exist(const std::vector<NamedType>& types) const;
  /// Whether one of them may find an item that stands in no class.
  bool may_find(std::size_t index) const;
  /// Whether a member function counts, once its class does.
  bool may_find_member(const Outline::Item& function) const;

 private:
  const Program& program_;
  // By word: where it is looked for, and where a type of that name exists.
  std::vector<Namespaces> in_namespaces_;
  std::vector<Namespaces> types_;
  /// It is called by its plain name, so it is also looked for beside the types of its arguments.
  std::vector<bool> is_called_;
  std::vector<bool> as_member_;
  /// Where those types may be.
  Namespaces inhabited_;
  Namespaces searched_for_operators_;
};

}  // namespace cudaop::core
