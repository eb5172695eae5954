#include "trim/needs.hpp"

#include "trim/guess.hpp"

namespace cudaop::core {
namespace {

/// The language looks these up although a program may never write them.
const Strings known_to_the_compiler = {"begin",
                                       "end",
                                       "get",
                                       "initializer_list",
                                       "tuple_size",
                                       "tuple_element",
                                       "type_info",
                                       "align_val_t",
                                       "nothrow_t",
                                       "destroying_delete_t",
                                       "partial_ordering",
                                       "weak_ordering",
                                       "strong_ordering"};

/// Starts from what must stay, and raises the needs until they no longer change.
class NeedFinder {
 public:
  NeedFinder(const Program& program, Bodies bodies)
      : needs(program.items.size(), Need::nothing), program_(program), spelled_(program) {
    if (bodies == Bodies::guessed) guess_.emplace(program);
    for (const auto& spelling : known_to_the_compiler) {
      const Word word = program.tokens.word_for(spelling);
      spelled_.add(word, {.namespaces = Namespaces().set()});
      spelled_.add_member(word);
    }
    for (bool changed = true; std::exchange(changed, false);) {
      for (std::size_t index = 0; index < needs.size(); ++index) changed |= raise(index);
    }
  }

  std::vector<Need> needs;

 private:
  /// This must never be false for a declaration that could make a difference.
  bool can_be_found(std::size_t index) const {
    const Outline::Item& item = program_.items[index];
    if (always_stays(item)) return true;
    if (!item.parent) {
      return item.kind == Declares::directive ||
             (item.kind != Declares::assertion && spelled_.may_find(index));
    }
    if (needs[*item.parent] == Need::nothing) return false;
    if (!item.is_trimmable) return true;
    if (item.is_friend) return item.is_operator || spelled_.has_member(item.names[0]);
    return item.kind != Declares::function || spelled_.may_find_member(item);
  }

  bool may_run(std::size_t index) const {
    const Outline::Item& item = program_.items[index];
    if (!guess_ || always_stays(item) || item.is_emitted_unoptimised ||
        (item.stands_alone && item.kind == Declares::function) ||
        program_.tokens.origin(item.all.first) != Origin::torch)
      return true;
    return (!item.parent || needs[*item.parent] == Need::all) && guess_->may_run(index);
  }

  bool raise(std::size_t index) {
    if (needs[index] == Need::all || !can_be_found(index)) return false;
    const Need need = may_run(index) ? Need::all : Need::declaration;
    if (std::exchange(needs[index], need) == need) return false;

    // The members of a class are items of their own.
    const Outline::Item& item = program_.items[index];
    const bool has_members = item.is_trimmable && item.kind == Declares::type && !item.body.empty();
    const bool loses_body = need == Need::declaration && can_lose_body(item);
    const TokenRange text = {item.all.first,
                             has_members || loses_body ? item.body.first : item.all.end};

    spelled_.add_declared(index);
    program_.for_each_reference(index, text, [&](std::size_t at, const Reference& reference) {
      spelled_.add(program_.tokens.word(at), reference);
      spelled_.add_member(program_.tokens.word(at));
    });
    if (guess_ && need == Need::all) guess_->add(index, text);
    return true;
  }

  const Program& program_;
  /// Those of all the text that stays.
  Lookups spelled_;
  std::optional<RunGuess> guess_;
};

}  // namespace

std::vector<Need> needs_of(const Outline& outline, const Tokens& tokens, Bodies bodies) {
  const Program program(outline, tokens);
  return NeedFinder(program, bodies).needs;
}

bool can_lose_body(const Outline::Item& item) {
  return item.is_trimmable && item.kind == Declares::function && !item.body.empty() &&
         !item.is_transparent;
}

}  // namespace cudaop::core
