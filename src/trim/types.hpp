#pragma once

#include "trim/namespaces.hpp"

namespace cudaop::core {

/// A class, as far as it is known where its name stands.
struct NamedType {
  Word name = no_word;
  /// It is a member of one of these.
  Namespaces namespaces;
};

/// Tells which classes a declaration is for.
class TypeIndex {
 public:
  TypeIndex(const Outline& outline, const Tokens& tokens, const NamespaceMap& namespaces);

  /// Whether `word::x` can only be a name in a namespace.
  bool is_only_namespace(Word word) const;

  /// Unless all of these exist, a specialization or an operator can never be chosen. `searched`
  /// is for the plain names in it.
  std::vector<NamedType> required_by(const Outline::Item& item, const Namespaces& searched) const;
  /// A guess at the classes that must be in use before the function is called.
  std::vector<NamedType> taken_by(const Outline::Item& item, const Namespaces& searched) const;

 private:
  /// A using-declaration.
  struct Import {
    Namespaces into;
    Namespaces from;
  };
  /// In which namespaces a word has each meaning.
  struct Meanings {
    Namespaces type;
    /// An alias, a variable or the like, which may stand for something of another name.
    Namespaces other;
    std::vector<std::pair<const Outline::Item*, Namespaces>> aliases;
    /// A class that a constructor may make from something else, unasked.
    Namespaces converting_type;
    /// The latest first, since it may import an earlier one.
    std::vector<Import> imports;
  };
  enum class Conversions { ignored, considered };

  bool is_conversion(const Outline::Item& member, Word class_name) const;
  std::vector<NamedType> plain_types_in(TokenRange list, const Outline::Item& item,
                                        const Namespaces& searched, Conversions conversions) const;
  Namespaces searched_for(std::size_t name_at, const Namespaces& searched) const;
  std::size_t add_type_arguments(std::size_t open, const Outline::Item& item,
                                 const Namespaces& searched, std::vector<NamedType>& types) const;
  bool is_only_type(Word word, const Namespaces& where) const;
  bool is_deduced(const Outline::Item& item, std::size_t name_at) const;
  bool is_in(TokenRange range, Word word) const;

  const Tokens& tokens_;
  const NamespaceMap& namespaces_;
  std::vector<Meanings> meanings_;
  bool anything_converts_;
};

}  // namespace cudaop::core
