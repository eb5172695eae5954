#include "trim/types.hpp"

namespace cudaop::core {

namespace {

/// Whether the text that is not trimmed may have a conversion such as
/// `template <class T> operator T()`, which leads to classes that nobody names.
bool may_convert_to_anything(const Tokens& tokens) {
  std::size_t head = 0;
  std::size_t end_of_head = 0;
  std::string_view last_class;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens.is_trimmable(at)) continue;
    if (at >= end_of_head && (tokens[at] == "class" || tokens[at] == "struct"))
      last_class = tokens[at + 1];
    // torch's CUDA headers always bring this tag of Thrust's, which is never an operand.
    if (last_class == "any_system_tag") continue;
    if (tokens[at] == "template" && at >= end_of_head) {
      head = at;
      end_of_head = after_angle_brackets(tokens, at + 1).value_or(at + 1);
    }
    if (tokens[at] != "operator" || tokens[end_of_head] == "class" ||
        tokens[end_of_head] == "struct")
      continue;
    for (std::size_t type = at + 1; tokens.word(type) != no_word; ++type) {
      for (std::size_t parameter = head; parameter < end_of_head; ++parameter) {
        if (tokens.word(parameter) == tokens.word(type) && tokens[type] != "const") return true;
      }
    }
  }
  return false;
}

}  // namespace

TypeIndex::TypeIndex(const Outline& outline, const Tokens& tokens, const NamespaceMap& namespaces)
    : tokens_(tokens),
      namespaces_(namespaces),
      meanings_(tokens.word_count()),
      anything_converts_(may_convert_to_anything(tokens)) {
  std::vector<Namespaces> homes;
  for (const auto& item : outline.items) {
    const Namespaces& home = homes.emplace_back(namespaces.home_of(item));
    if (item.parent) {
      const Word owner = outline.items[*item.parent].names[0];
      if (is_conversion(item, owner)) meanings_[owner].converting_type |= homes[*item.parent];
      continue;
    }
    if (item.kind == Declares::function && !item.qualifiers.empty()) continue;
    if (item.kind == Declares::import) {
      prepend(meanings_[item.names[0]].imports,
              {{home, namespaces.searched_before(tokens, item.name_at, home)}});
      continue;
    }
    for (const Word word : item.names) {
      Meanings& meanings = meanings_[word];
      const bool is_type = item.kind == Declares::type && word == item.names[0];
      (is_type ? meanings.type : meanings.other) |= home;
      if (item.kind == Declares::alias) meanings.aliases.emplace_back(&item, home);
      // Its members have not been read.
      if (!item.is_trimmable) meanings.converting_type |= home;
    }
    for (std::size_t at = item.all.first; item.kind == Declares::unknown && at < item.all.end;
         at = tokens.after(at))
      meanings_[tokens.word(at)].other |= home;
  }
}

bool TypeIndex::is_conversion(const Outline::Item& member, Word class_name) const {
  // A using-declaration may bring the constructors of a base class.
  if (member.kind == Declares::unknown || member.kind == Declares::import) return true;
  if (member.kind != Declares::function || member.names[0] != class_name || member.says_explicit ||
      member.parameters.empty())
    return false;
  const TokenRange list = member.parameters;
  const std::size_t first_type = list.first + (tokens_[list.first] == "const" ? 1 : 0);
  if (tokens_.word(first_type) == class_name && tokens_[first_type + 1] == "&") return false;
  // It is none if a second parameter must be given.
  std::size_t commas = 0;
  for (std::size_t at = list.first; at < list.end && commas < 2; at = tokens_.after(at)) {
    if (tokens_[at] == "<") at = after_angle_brackets(tokens_, at).value_or(list.end) - 1;
    if (tokens_[at] == "=" || tokens_[at] == "...") return true;
    if (tokens_[at] == ",") ++commas;
  }
  return commas == 0;
}

bool TypeIndex::is_only_namespace(Word word) const {
  return meanings_[word].type.none() && namespaces_.searched_in(word).any();
}

std::vector<NamedType> TypeIndex::required_by(const Outline::Item& item,
                                              const Namespaces& searched) const {
  if (!item.is_trimmable || item.parent) return {};
  if (!item.is_operator)
    return plain_types_in(item.arguments, item, searched, Conversions::ignored);
  if (!item.qualifiers.empty()) return {};
  return plain_types_in(item.parameters, item, searched, Conversions::considered);
}

std::vector<NamedType> TypeIndex::taken_by(const Outline::Item& item,
                                           const Namespaces& searched) const {
  std::vector<NamedType> types;
  if (!item.is_trimmable || item.is_virtual) return types;
  const bool is_function = item.kind == Declares::function;
  const bool is_free_operator = item.is_operator && !item.parent && item.qualifiers.empty();
  const TokenRange list = is_function ? item.parameters : item.arguments;
  std::size_t of_earlier_entries = 0;
  for (std::size_t at = list.first; at < list.end; at = tokens_.after(at)) {
    if (tokens_[at] == ",") of_earlier_entries = types.size();
    if (tokens_[at] == "=") {
      types.resize(of_earlier_entries);
      break;
    }
    if (tokens_[at] == "<") at = add_type_arguments(at, item, searched, types) - 1;
    const Word word = tokens_.word(at);
    const bool is_parameters_name =
        at > list.first && !contains(",::", tokens_[at - 1]) && tokens_[at - 1] != "const";
    if (word == no_word || is_parameters_name || tokens_[at + 1] == "::" ||
        is_in(item.template_head, word))
      continue;

    const Namespaces where = searched_for(at, searched);
    const Meanings& meanings = meanings_[word];
    const bool may_convert =
        is_function && !is_free_operator && tokens_[at + 1] != "*" && !is_deduced(item, at);
    if (is_only_type(word, where) && !(may_convert && (meanings.converting_type & where).any()))
      types.push_back({word, where});
    for (const auto& [alias, home] : meanings.aliases) {
      if ((home & where).none()) continue;
      if (!may_convert && !alias->template_head.empty()) types.push_back({word, where});
      for (std::size_t i = alias->name_at; i < alias->all.end; i = tokens_.after(i)) {
        if (tokens_[i] == "<") i = add_type_arguments(i, *alias, home | searched, types) - 1;
      }
      break;
    }
  }
  return types;
}

/// Adds the classes in the angle brackets that open there, and returns the token after them.
std::size_t TypeIndex::add_type_arguments(std::size_t open, const Outline::Item& item,
                                          const Namespaces& searched,
                                          std::vector<NamedType>& types) const {
  const std::size_t end = after_angle_brackets(tokens_, open).value_or(open + 1);
  // `std::nullopt` will do for any optional.
  if (tokens_[open - 1] == "optional") return end;
  const bool is_condition = tokens_[open - 1].starts_with("enable_if");
  for (std::size_t at = open; at < end; at = tokens_.after(at)) {
    const Word word = tokens_.word(at);
    if (is_condition && contains("!|", tokens_[at])) break;
    if (word == no_word || !contains(",>*&", tokens_[at + 1]) || is_in(item.template_head, word))
      continue;
    const Namespaces where = searched_for(at, searched);
    if (is_only_type(word, where)) types.push_back({word, where});
  }
  return end;
}

Namespaces TypeIndex::searched_for(std::size_t name_at, const Namespaces& searched) const {
  Namespaces where = namespaces_.searched_before(tokens_, name_at, searched);
  for (const Import& import : meanings_[tokens_.word(name_at)].imports) {
    if ((import.into & where).any()) where |= import.from;
  }
  return where;
}

bool TypeIndex::is_only_type(Word word, const Namespaces& where) const {
  return (meanings_[word].type & where).any() && (meanings_[word].other & where).none();
}

/// Nothing is converted to the `A<T>` from which a function deduces its T.
bool TypeIndex::is_deduced(const Outline::Item& item, std::size_t name_at) const {
  if (tokens_[name_at + 1] != "<" || !contains(",>", tokens_[name_at + 3])) return false;
  for (std::size_t at = item.template_head.first; at < item.template_head.end; ++at) {
    if (tokens_[at + 1] == tokens_[name_at + 2] && contains(",>", tokens_[at + 2]) &&
        (tokens_[at] == "class" || tokens_[at] == "typename"))
      return true;
  }
  return false;
}

/// Not those within the arguments of another type, which may be an alias that ignores them.
std::vector<NamedType> TypeIndex::plain_types_in(TokenRange list, const Outline::Item& item,
                                                 const Namespaces& searched,
                                                 Conversions conversions) const {
  std::vector<NamedType> types;
  std::size_t of_earlier_entries = 0;
  bool is_plain = true;
  for (std::size_t at = list.first; at < list.end; at = tokens_.after(at)) {
    if (tokens_[at] == ",") {
      is_plain = true;
      of_earlier_entries = types.size();
    }
    if (tokens_[at] == "=" || tokens_[at] == "...") {
      types.resize(of_earlier_entries);
      break;
    }
    const Word word = tokens_.word(at);
    if (word == no_word || tokens_[at] == "const") continue;
    const bool has_arguments = tokens_[at + 1] == "<";
    const std::size_t next =
        has_arguments ? after_angle_brackets(tokens_, at + 1).value_or(list.end) : at + 1;
    if (tokens_[next] == "::") {
      is_plain = is_plain && is_only_namespace(word);
    } else if (std::exchange(is_plain, false) && !contains("({", tokens_[next]) &&
               !is_in(item.template_head, word)) {
      const Namespaces where = searched_for(at, searched);
      const bool may_convert =
          conversions == Conversions::considered && !is_deduced(item, at) &&
          (anything_converts_ || (meanings_[word].converting_type & where).any());
      if (is_only_type(word, where) && !may_convert) types.push_back({word, where});
    }
    at = next - 1;
  }
  return types;
}

bool TypeIndex::is_in(TokenRange range, Word word) const {
  for (std::size_t at = range.first; at < range.end; ++at) {
    if (tokens_.word(at) == word) return true;
  }
  return false;
}

}  // namespace cudaop::core
