#include "trim/guess.hpp"

#include <bit>

namespace cudaop::core {
namespace {

/// All that the standard library is taken to call in other people's code.
const Strings standard_calls = {"begin", "end",    "size",      "data", "empty",    "swap",
                                "get",   "insert", "push_back", "lock", "try_lock", "unlock"};

/// Nearly every class of torch leads to these, and they lead to half of its headers. Yet few
/// sources run them, unless they have one of the signs.
const Strings large_classes = {
    "IValue", "Type", "FunctionSchema", "Node", "List", "SwapSavedVariables", "CompiledNodeArgs"};
const Strings signs_of_large_classes = {"IValue", "Library",   "RegisterOperators", "Dispatcher",
                                        "List",   "Dict",      "autograd",          "jit",
                                        "nn",     "index_put_"};

bool has_sign_of_large_classes(const Tokens& tokens) {
  std::vector<bool> is_sign(tokens.word_count());
  for (const auto& sign : signs_of_large_classes) is_sign[tokens.word_for(sign)] = true;
  is_sign[no_word] = false;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens.origin(at) == Origin::user && is_sign[tokens.word(at)]) return true;
  }
  return false;
}

/// As `b` in `A b;` and in `A& b)`.
bool looks_like_a_new_variable(const Tokens& tokens, std::size_t at) {
  static const Strings no_types = {"return", "const", "typename", "class", "struct", "new", "else"};
  std::size_t type = at - 1;
  while (tokens[type] == "&" || tokens[type] == "*") --type;
  return contains(",)=;", tokens[at + 1]) &&
         (tokens.word(type) != no_word || tokens[type] == ">") && !has(no_types, tokens[type]);
}

}  // namespace

RunGuess::RunGuess(const Program& program)
    : program_(program),
      tokens_(program.tokens),
      used_(program),
      given_(tokens_.word_count()),
      given_to_member_(given_.size()),
      with_defaults_(given_.size()),
      taken_by_virtual_(given_.size()) {
  if (!has_sign_of_large_classes(tokens_)) {
    for (const auto& name : large_classes) avoided_.push_back(tokens_.word_for(name));
  }
  for (std::size_t index = 0; index < program.items.size(); ++index) note_parameters(index);
}

void RunGuess::note_parameters(std::size_t index) {
  const Outline::Item& item = program_.items[index];
  const bool is_torchs = tokens_.origin(item.all.first) == Origin::torch;
  taken_types_.push_back(is_torchs ? program_.types.taken_by(item, program_.homes[index].searched)
                                   : std::vector<NamedType>());
  Counts& counts = taken_.emplace_back(counts_of(item.parameters, /*are_parameters=*/true));
  if (item.kind != Declares::function) return;
  if (item.is_virtual) {
    taken_by_virtual_[item.names[0]] |= counts;
    used_.add_member(item.names[0]);
  }
  // A definition does not repeat the default arguments of its declaration.
  Counts& declared = with_defaults_[item.names[0]];
  if (item.body.empty() && !std::has_single_bit(counts)) declared |= counts;
  if (!item.parent && (declared & counts) != 0) counts |= declared & (counts - 1);
}

bool RunGuess::may_run(std::size_t index) const {
  const Outline::Item& item = program_.items[index];
  if (!used_.all_exist(taken_types_[index])) return false;
  if (item.kind == Declares::function && !program_.is_called_unnamed(item)) {
    const Word name = item.names[0];
    const bool is_member =
        (item.parent && !item.is_friend) || program_.homes[index].owner != no_word;
    Counts given = (is_member ? given_to_member_ : given_)[name];
    if (is_member && !item.body.empty()) given |= taken_by_virtual_[name];
    if ((given & taken_[index]) == 0) return false;
  }
  if (!item.parent) return used_.may_find(index);
  if (item.is_friend && item.body.empty()) return false;
  const bool is_type = item.kind == Declares::type || item.kind == Declares::alias;
  return !is_type || used_.has_member(item.names[0]);
}

bool RunGuess::is_ignored(std::size_t at, const Reference& reference) const {
  const Origin origin = tokens_.origin(at);
  if (origin == Origin::standard || origin == Origin::system)
    return !has(standard_calls, tokens_[at]);
  return reference.namespaces.any() && has(avoided_, tokens_.word(at));
}

void RunGuess::add(std::size_t index, TokenRange text) {
  const Outline::Item& item = program_.items[index];
  used_.add_declared(index);
  std::vector<Word> variables;
  program_.for_each_reference(index, text, [&](std::size_t at, Reference reference) {
    const Word word = tokens_.word(at);
    if (is_ignored(at, reference)) return;
    if (reference.is_plain && looks_like_a_new_variable(tokens_, at)) add_once(variables, word);
    if (reference.is_plain && tokens_[at + 1] != "(" && has(variables, word)) return;

    const Counts counts = counts_given_at(at);
    given_[word] |= counts;
    if (tokens_[at - 1] != "::" || !program_.types.is_only_namespace(tokens_.word(at - 2))) {
      used_.add_member(word);
      // Members are seldom named without a call, and variables often have their short names.
      constexpr std::size_t short_name = 8;
      if (reference.is_call || !reference.is_plain || tokens_[at].size() > short_name)
        given_to_member_[word] |= counts;
    }
    // torch's own code sees what it calls, without a lookup beside the arguments' types.
    if (item.is_trimmable && !has(standard_calls, tokens_[at])) reference.is_call = false;
    used_.add(word, reference);
  });
}

RunGuess::Counts RunGuess::counts_given_at(std::size_t name_at) const {
  std::size_t open = name_at + 1;
  if (tokens_[open] == "<") open = after_angle_brackets(tokens_, open).value_or(open);
  if (tokens_[open] == "(")
    return counts_of({open + 1, tokens_.after(open) - 1}, /*are_parameters=*/false);
  const bool is_data = tokens_[name_at - 1] == "." || tokens_[name_at - 1] == "->";
  return is_data ? 0 : ~Counts{0};
}

/// How many arguments a list may have, or a list of parameters may take.
RunGuess::Counts RunGuess::counts_of(TokenRange list, bool are_parameters) const {
  if (list.empty()) return 1;
  Counts counts = 0;
  Counts current = 2;
  bool may_be_fewer = false;
  for (std::size_t at = list.first; at < list.end; at = tokens_.after(at)) {
    if (tokens_[at] == "..." || current == 0) return ~Counts{0};
    if (tokens_[at] == "<" && are_parameters)
      at = after_angle_brackets(tokens_, at).value_or(list.end) - 1;
    if (tokens_[at] == "<" || tokens_[at] == "void") may_be_fewer = true;
    if (tokens_[at] == "=" && are_parameters) counts |= current >> 1U;
    if (tokens_[at] == ",") current <<= 1U;
  }
  return counts | current | (may_be_fewer ? current - 1 : 0);
}

}  // namespace cudaop::core
