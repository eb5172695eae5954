#pragma once

#include "trim/tokens.hpp"

// Reads one declaration far enough to know where it ends and what it names. This is much less than
// C++'s grammar, so whatever does not have one of the usual forms is `Declares::unknown`.

namespace cudaop::core {

/// Tokens from `first` up to, and without, `end`.
struct TokenRange {
  std::size_t first = 0;
  std::size_t end = 0;

  bool empty() const { return first == end; }
};

enum class Declares {
  unknown,
  function,
  /// A class, a union or an enumeration.
  type,
  /// Also a typedef, a concept and another name for a namespace.
  alias,
  variable,
  /// `using a::b;`
  import,
  /// `using namespace a;` and `using a::operator+;`
  directive,
  assertion,
};

struct Declaration {
  Declares kind = Declares::unknown;
  TokenRange all;
  /// Its template parameters, and what follows them and any `[[attribute]]`.
  TokenRange template_head;
  std::size_t first_specifier = 0;

  /// Of `a::b<c>`: a, the token b, and c. For an operator the token is `operator`.
  std::vector<Word> qualifiers;
  std::size_t name_at = 0;
  TokenRange arguments;
  /// All that it declares, such as the constants of an enumeration too.
  std::vector<Word> names;

  /// Where the constants of an enumeration are named.
  std::vector<std::size_t> constants;
  TokenRange parameters;
  /// What is inside the braces of a function or a class.
  TokenRange body;

  bool is_operator = false;
  bool is_destructor = false;
  bool is_virtual = false;
  bool is_friend = false;
  bool says_explicit = false;
  /// It starts with `template<>`.
  bool is_specialization = false;
  /// A function whose body the compiler may consult without calling it: it is constexpr, or its
  /// result's type is deduced.
  bool is_transparent = false;
  /// A private function that is not inline, which g++ -O0 compiles even if nothing calls it.
  bool is_emitted_unoptimised = false;
  /// It adds code or data to the object even if nothing uses it, or may do so.
  bool stands_alone = false;
};

/// Where a declaration stands, as far as that changes how it reads.
enum class Place { in_namespace, in_unnamed_namespace, in_class };

/// The one that starts at `within.first`. It has at least one token.
Declaration read_declaration(const Tokens& tokens, TokenRange within, Place place);

/// The token after the `>` that closes the `<` at `open`. Nothing if there is none.
std::optional<std::size_t> after_angle_brackets(const Tokens& tokens, std::size_t open);

/// The first token from `at` on that belongs to no attribute.
std::size_t after_attributes(const Tokens& tokens, std::size_t at);

}  // namespace cudaop::core
