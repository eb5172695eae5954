#pragma once

#include "trim/outline.hpp"

namespace cudaop::core {

/// How much of a declaration the compiler gets.
enum class Need {
  /// No lookup can find it: the text that stays never looks for its name where it is.
  nothing,
  /// A lookup may find it, but it seems never to run, so a function can go without its body. That
  /// is only a guess, which the assembler checks.
  declaration,
  all,
};

/// Which of the functions that stay keep their bodies.
enum class Bodies { guessed, all };

/// One for each item of the outline.
std::vector<Need> needs_of(const Outline& outline, const Tokens& tokens, Bodies bodies);

/// Whether the item is a function whose body can be left out with no effect but on its own code.
bool can_lose_body(const Outline::Item& item);

}  // namespace cudaop::core
