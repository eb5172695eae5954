#pragma once

#include "trim/program.hpp"

namespace cudaop::core {

/// Guesses which of torch's functions may run. A wrong "no" fails the compile and a wrong "yes"
/// costs time; neither can change the result. So the rules are rough, and tuned on real sources.
class RunGuess {
 public:
  explicit RunGuess(const Program& program);

  /// For a member of a class, provided that anything of the class does.
  bool may_run(std::size_t index) const;
  /// Takes note of what an item that may run uses in turn.
  void add(std::size_t index, TokenRange text);

 private:
  /// A bit for each number of arguments.
  using Counts = std::uint32_t;

  void note_parameters(std::size_t index);
  bool is_ignored(std::size_t at, const Reference& reference) const;
  Counts counts_given_at(std::size_t name_at) const;
  Counts counts_of(TokenRange list, bool are_parameters) const;

  const Program& program_;
  const Tokens& tokens_;
  Lookups used_;
  /// The large classes that this program is taken to do without.
  std::vector<Word> avoided_;

  // By word: how it is called outside classes and as a member, and what default arguments allow.
  std::vector<Counts> given_;
  std::vector<Counts> given_to_member_;
  std::vector<Counts> with_defaults_;
  /// A vtable may name such a function, although nothing calls it.
  std::vector<Counts> taken_by_virtual_;

  // By item.
  std::vector<Counts> taken_;
  std::vector<std::vector<NamedType>> taken_types_;
};

}  // namespace cudaop::core
