#pragma once

#include "trim/declaration.hpp"

namespace cudaop::core {

/// All the declarations of a translation unit, and how they nest.
struct Outline {
  /// One `namespace … {`, or `extern "C" {`.
  struct Block {
    /// The names that lead to it. Unnamed and inline namespaces need none.
    std::vector<Word> path;
    std::vector<Word> inline_names = {};
  };

  struct Item : Declaration {
    std::size_t block = 0;
    /// The class that it is a member of, which comes before it in `items`.
    std::optional<std::size_t> parent;
    /// The one before was not understood, and may have been cut off at a brace.
    bool may_continue_previous = false;
    /// False if any of it is the user's, or is not understood.
    bool is_trimmable = false;
  };

  std::vector<Block> blocks;
  /// In the order of the text. Only a trimmable class has its members listed.
  std::vector<Item> items;
};

/// Nothing if it nests more deeply than any real program.
std::optional<Outline> outline_of(const Tokens& tokens);

}  // namespace cudaop::core
