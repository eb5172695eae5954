#include "trim/program.hpp"

namespace cudaop::core {
namespace {

/// Whether the word there is being given a meaning, and so is not looked up.
bool is_declarator(std::size_t at, const Outline::Item& item) {
  if (!item.is_trimmable || item.is_friend || always_stays(item)) return false;
  if (item.kind == Declares::type) return std::ranges::binary_search(item.constants, at);
  return at == item.name_at && item.qualifiers.empty() &&
         (item.kind == Declares::function || (item.kind == Declares::variable && item.parent));
}

}  // namespace

Program::Program(const Outline& outline, const Tokens& text)
    : tokens(text),
      items(outline.items),
      namespaces(outline, text),
      types(outline, text, namespaces) {
  homes.reserve(items.size());
  for (const Item& item : items) homes.push_back(home_of(item));
}

Home Program::home_of(const Item& item) {
  if (item.parent) return {homes[*item.parent].namespaces, homes[*item.parent].searched};
  Home home{.namespaces = namespaces.home_of(item), .searched = {}};
  for (const Word qualifier : item.qualifiers) {
    if (item.kind != Declares::import && home.owner == no_word &&
        !types.is_only_namespace(qualifier))
      home.owner = qualifier;
  }

  // What is not understood may define a member of any namespace that it names.
  Namespaces inner = home.namespaces;
  for (std::size_t at = item.all.first; item.kind == Declares::unknown && at < item.all.end;
       at = tokens.after(at))
    inner |= namespaces.searched_in(tokens.word(at));
  const auto [known, is_new] = searched_from_.try_emplace(inner);
  if (is_new) known->second = namespaces.searched_from(inner);
  home.searched = known->second;
  if (item.may_continue_previous) home.searched |= homes.back().searched;
  home.required_types = types.required_by(item, home.searched);
  return home;
}

Reference Program::reference_at(std::size_t at, const Namespaces& searched) const {
  const bool is_call = tokens[at + 1] == "(" || tokens[at + 1] == "<";
  const std::string_view before = tokens[at - (tokens[at - 1] == "template" ? 2 : 1)];
  if (before == "::")
    return {.namespaces = namespaces.searched_before(tokens, at, searched), .is_call = is_call};
  // After an arrow there may also be the type of a function's result.
  const bool is_member = before == "." || (before == "->" && tokens[at + 1] == "(");
  if (is_member && tokens[at + 1] != "::") return {.namespaces = {}, .is_call = is_call};
  return {.namespaces = searched, .is_plain = true, .is_call = is_call};
}

void Program::for_each_reference(
    std::size_t index, TokenRange range,
    const std::function<void(std::size_t, const Reference&)>& visit) const {
  Namespaces searched = homes[index].searched;
  for (std::size_t at = range.first; at < range.end; ++at) {
    if (tokens.word(at) == no_word || is_declarator(at, items[index])) continue;
    // A function's own `using namespace` is taken to last as long as the item.
    if (tokens[at] == "namespace")
      searched |= namespaces.searched_in(namespace_named_at(tokens, at));
    Reference reference = reference_at(at, searched);
    if (items[index].kind == Declares::directive) reference.is_plain = false;
    visit(at, reference);
  }
}

bool Program::is_called_unnamed(const Item& function) const {
  if (function.is_operator || function.is_destructor) return true;
  if (function.parent) return function.names[0] == items[*function.parent].names[0];
  return !function.qualifiers.empty() && function.names[0] == function.qualifiers.back();
}

Lookups::Lookups(const Program& program)
    : program_(program),
      in_namespaces_(program.tokens.word_count()),
      types_(in_namespaces_.size()),
      is_called_(in_namespaces_.size()),
      as_member_(in_namespaces_.size()) {}

void Lookups::add(Word word, const Reference& reference) {
  in_namespaces_[word] |= reference.namespaces;
  if (reference.is_plain && reference.is_call) is_called_[word] = true;
  if (reference.is_plain) searched_for_operators_ |= reference.namespaces;
}

void Lookups::add_declared(std::size_t index) {
  const Outline::Item& item = program_.items[index];
  // A function of that name in a derived class overrides it, whether or not it says so.
  if (item.is_virtual) add_member(item.names[0]);
  if (item.parent) return;
  const Namespaces& home = program_.homes[index].namespaces;
  // The type of a lambda, or a function's own class, belongs to the namespace as well.
  if (item.kind == Declares::type || item.kind == Declares::unknown ||
      item.kind == Declares::variable || (item.kind == Declares::function && !item.body.empty()))
    inhabited_ |= home;
  if (item.kind == Declares::type || item.kind == Declares::alias) types_[item.names[0]] |= home;
}

bool Lookups::all_exist(const std::vector<NamedType>& types) const {
  return std::ranges::all_of(
      types, [&](const NamedType& type) { return (types_[type.name] & type.namespaces).any(); });
}

bool Lookups::may_find(std::size_t index) const {
  const Outline::Item& item = program_.items[index];
  const Home& home = program_.homes[index];
  const auto is_looked_for = [&](Word word) {
    return (in_namespaces_[word] & home.namespaces).any();
  };
  if (!all_exist(home.required_types)) return false;
  if (home.owner != no_word) {
    // Without a body, `A A::b(c);` may as well define a variable.
    const bool is_function = item.kind == Declares::function && !item.body.empty();
    return (is_looked_for(home.owner) || program_.namespaces.searched_in(home.owner).any()) &&
           (!is_function || may_find_member(item));
  }
  const bool is_beside_types = (inhabited_ & home.namespaces).any();
  if (item.is_operator && (is_beside_types || (searched_for_operators_ & home.namespaces).any()))
    return true;
  const bool may_be_function = item.kind == Declares::function || item.kind == Declares::import;
  return std::ranges::any_of(item.names, [&](Word name) {
    return is_looked_for(name) || (may_be_function && is_beside_types && is_called_[name]);
  });
}

bool Lookups::may_find_member(const Outline::Item& function) const {
  return program_.is_called_unnamed(function) || function.is_virtual || function.stands_alone ||
         has_member(function.names[0]);
}

}  // namespace cudaop::core
