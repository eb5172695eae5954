#include "trim/namespaces.hpp"

#include <map>

namespace cudaop::core {
namespace {

constexpr std::size_t bit_count = Namespaces().size();

/// The union of the sets of all those that are chosen.
Namespaces union_of(const std::vector<Namespaces>& sets, const Namespaces& chosen) {
  Namespaces all;
  for (std::size_t bit = 0; bit < bit_count; ++bit) {
    if (chosen[bit]) all |= sets[bit];
  }
  return all;
}

}  // namespace

NamespaceMap::NamespaceMap(const Outline& outline, const Tokens& tokens)
    : enclosing_(bit_count), nominated_(bit_count) {
  std::map<std::vector<Word>, std::size_t> bit_of_path = {{{}, 0}};
  for (const auto& block : outline.blocks) {
    std::vector<Word> path;
    std::size_t bit = 0;
    enclosing_[bit].set(bit);
    for (const Word name : block.path) {
      path.push_back(name);
      const Namespaces outer = enclosing_[bit];
      bit = bit_of_path.try_emplace(path, bit_of_path.size() % bit_count).first->second;
      (enclosing_[bit] |= outer).set(bit);
      by_name_[name].set(bit);
    }
    bits_.push_back(bit);
    for (const Word name : block.inline_names) by_name_[name] |= enclosing_[bit];
  }

  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] == "namespace" && tokens[at + 2] == "=")
      by_name_[tokens.word(at + 1)] |= Namespaces(searched_in(namespace_named_at(tokens, at)));
  }

  for (std::size_t bit = 0; bit < bit_count; ++bit) nominated_[bit].set(bit);
  for (const auto& item : outline.items) {
    if (const std::size_t keyword = item.first_specifier + 1;
        item.kind == Declares::directive && tokens[keyword] == "namespace")
      nominated_[bits_[item.block]] |= searched_in(namespace_named_at(tokens, keyword));
  }
  for (std::size_t through = 0; through < bit_count; ++through) {
    for (Namespaces& reached : nominated_) {
      if (reached[through]) reached |= nominated_[through];
    }
  }
  for (auto& [name, named] : by_name_) named = union_of(nominated_, named);
}

Namespaces NamespaceMap::searched_from(const Namespaces& inner) const {
  return union_of(nominated_, union_of(enclosing_, inner));
}

Namespaces NamespaceMap::home_of(const Outline::Item& item) const {
  Namespaces home = Namespaces().set(bits_[item.block]);
  if (item.kind == Declares::import) return home;
  for (const Word qualifier : item.qualifiers) home |= searched_in(qualifier);
  return home;
}

Namespaces NamespaceMap::searched_before(const Tokens& tokens, std::size_t at,
                                         const Namespaces& plain) const {
  const std::size_t before = at - (tokens[at - 1] == "template" ? 2 : 1);
  if (tokens[before] != "::") return plain;
  // What stands before may as well be a keyword or a type, as in `return ::x`.
  const Namespaces& named = searched_in(tokens.word(before - 1));
  return named.any() ? named : nominated_[0];
}

const Namespaces& NamespaceMap::searched_in(Word name) const {
  static const Namespaces none;
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? none : found->second;
}

Word namespace_named_at(const Tokens& tokens, std::size_t keyword) {
  std::size_t last = keyword;
  while (tokens.word(last + 1) != no_word || tokens[last + 1] == "::" || tokens[last + 1] == "=")
    ++last;
  return tokens.word(last);
}

}  // namespace cudaop::core
