#pragma once

#include "base/text.hpp"

// What the tool says of its own commands: groups and examples, suggestions, completion, and the
// manual's reference page.

namespace cudaop::core {

struct CommandUse {
  std::string name;
  /// The heading that it stands under.
  std::string task;
  std::string example;
  /// Those that its first argument is one of, if it is a choice.
  Strings first_words = {};
};

/// Of each command that the help shows, in the help's order.
const std::vector<CommandUse>& command_uses();

struct OptionHelp {
  /// Its spellings with their dashes, or else the name of an argument.
  Strings names;
  /// Empty for a flag.
  std::string placeholder;
  std::string text;

  bool operator==(const OptionHelp&) const = default;
};

struct CommandHelp {
  CommandUse use;
  std::string summary;
  std::vector<OptionHelp> options;
};
using Help = std::vector<CommandHelp>;

/// Null if there is none.
const CommandHelp* command_named(const std::string& name, const Help& help);

/// The command or option that is nearest to the first of these words that is not known. Empty if
/// none is near.
std::string suggestion_for(const Strings& words, const Help& help);

/// What the last word may be completed to. Nothing leaves it to the shell, which offers files.
Strings completions_of(const Strings& words, const Help& help);

}  // namespace cudaop::core
