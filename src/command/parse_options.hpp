#pragma once

#include "base/files.hpp"
#include "command/option.hpp"

namespace cudaop::core {

/// What the value of nvcc's -D, -I or the like is.
enum class Values {
  /// One piece of text, whatever it holds: the form of a recipe.
  text,
  /// A list, with the quotes and escapes that nvcc itself reads.
  nvcc_lists,
};

/// One option as it was typed: its one or two words, and all that they stand for.
struct Argument {
  Strings words;
  Options options;

  bool operator==(const Argument&) const = default;
};

Options options_of(const std::vector<Argument>& arguments);

struct ParsedOptions {
  /// The words of gcc's response files stand in their place. nvcc's options files stay one
  /// argument.
  std::vector<Argument> arguments;
  /// The files that options were read from, and their texts.
  std::vector<std::pair<Path, std::string>> files;
  /// What could not be read, as a sentence for an error; empty if all could. Its words then stand
  /// as unknown options.
  std::string failure;
  /// Some word holds characters that the shell behind nvcc would act on, or that nvcc might read
  /// otherwise than this parser.
  bool shell_acts = false;

  Options options() const { return options_of(arguments); }
  /// Throws `failure`, if there is one, with that remedy.
  void check(const std::string& fix) const;
};

/// The one reader of options. Within nvcc's, those that it does not know are taken as the host
/// compiler's. Without `read`, no file of options can be read.
ParsedOptions parse_options(Tool tool, const Strings& words, Values values = Values::text,
                            const ReadFile& read = {});

/// The options in words of CudaOp's own or of a recipe. Throws if they cannot be read.
Options options_in(Tool tool, const Strings& words);

/// The words of a response file, as gcc and clang read one.
Strings response_file_words(std::string_view text);

}  // namespace cudaop::core
