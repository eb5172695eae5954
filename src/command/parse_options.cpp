#include "command/parse_options.hpp"

#include "base/error.hpp"
#include "command/nvcc_text.hpp"

namespace cudaop::core {
namespace {

/// A file may name itself, or two others at every level.
constexpr std::size_t deepest_nesting = 32;
constexpr std::size_t most_files = 2000;

struct Match {
  const OptionSpec* spec = nullptr;
  std::size_t name_size = 0;
  /// None if the value is the next word.
  std::optional<std::string> value = std::string();
};

bool is_for_preprocessor(Meaning meaning) {
  return meaning == Meaning::include_dir || meaning == Meaning::other_include_dir ||
         meaning == Meaning::forced_include || meaning == Meaning::macro;
}

bool takes_joined_value(const OptionSpec& spec, std::string_view name, Values values) {
  if (spec.takes == Takes::joined || spec.takes == Takes::joined_or_next) return true;
  if (spec.tool != Tool::nvcc && spec.tool != Tool::nvrtc) return false;
  return (name.size() == 2 && contains("IDUlLOtm", name.substr(1))) ||
         (values == Values::text && name == spec.names[0] && is_for_preprocessor(spec.meaning));
}

std::optional<Match> match_name(const OptionSpec& spec, std::string_view name,
                                std::string_view word, Values values) {
  if (!starts_with(word, name)) return std::nullopt;
  const std::string_view rest = word.substr(name.size());
  if (rest.empty()) {
    const bool complete = spec.takes == Takes::nothing || spec.takes == Takes::joined;
    return Match{&spec, name.size(), complete ? std::optional<std::string>("") : std::nullopt};
  }
  if (spec.takes == Takes::nothing || spec.takes == Takes::next) return std::nullopt;
  if (rest[0] == '=' && (spec.takes == Takes::value || spec.takes == Takes::list))
    return Match{&spec, name.size(), std::string(rest.substr(1))};
  if (!takes_joined_value(spec, name, values)) return std::nullopt;
  return Match{&spec, name.size(), std::string(rest)};
}

Match longest_match(Tool tool, std::string_view word, Values values) {
  Match best;
  for (const auto& spec : option_table(tool)) {
    for (const auto name : spec.names) {
      if (name.size() <= best.name_size) continue;
      if (auto match = match_name(spec, name, word, values)) best = std::move(*match);
    }
  }
  return best;
}

/// Whether a word that begins like one of nvcc's options is gcc's after all: -Os, -mavx,
/// -Werror=vla, or a -Werror that would swallow the next option.
bool is_gccs(const Match& match, const std::string& word, const std::string* next) {
  const std::string_view name = match.spec->names[0];
  if (name == "-O" || name == "--machine" || name == "--threads")
    return match.value && match.name_size == 2 && !parse_integer(*match.value);
  if (name != "-Werror" || starts_with(word, "--")) return false;
  if (!match.value) return next == nullptr || starts_with(*next, "-");
  static const Strings kinds = {"all-warnings",
                                "conversion",
                                "cross-execution-space-call",
                                "default-stream-launch",
                                "deprecated-declarations",
                                "ext-lambda-captures-this",
                                "missing-launch-bounds",
                                "reorder"};
  return !has(kinds, match.value->substr(0, match.value->find(',')));
}

class OptionParser {
 public:
  OptionParser(const ReadFile& read, ParsedOptions& result) : read_(read), result_(result) {}

  std::vector<Argument> parse(Tool tool, const Strings& given, Values values, std::size_t depth) {
    const Strings words = tool == Tool::host ? with_response_files(given, depth) : given;
    std::vector<Argument> arguments;
    for (std::size_t at = 0; at < words.size(); at += arguments.back().words.size()) {
      arguments.push_back(tool == Tool::host && goes_to_linker(words, at)
                              ? linker_argument(words, at, depth)
                              : argument_at(tool, words, at, values, depth));
    }
    return arguments;
  }

 private:
  Options read_options(Tool tool, const Strings& words, Values values, std::size_t depth) {
    return options_of(parse(tool, words, values, depth));
  }

  void fail(const std::string& reason) {
    if (result_.failure.empty()) result_.failure = reason;
  }

  std::optional<std::string> read_options_file(const std::string& name, std::size_t depth) {
    if (depth >= deepest_nesting || result_.files.size() >= most_files) {
      fail("files of options are nested more than 32 deep, or are more than 2000, at " +
           quote(name));
      return std::nullopt;
    }
    auto text = read_ && result_.failure.empty() ? read_(name) : std::nullopt;
    if (!text || is_utf16(*text)) {
      fail("the file of options " + quote(name) +
           (text ? " is saved as UTF-16, but must be UTF-8" : " cannot be read"));
      return std::nullopt;
    }
    result_.files.emplace_back(name, *text);
    return std::string(without_byte_order_mark(*text));
  }

  /// gcc replaces these before it looks at any option, and so also where one is a value.
  Strings with_response_files(const Strings& words, std::size_t depth) {
    Strings expanded;
    for (const auto& word : words) {
      const auto text =
          starts_with(word, "@") ? read_options_file(word.substr(1), depth) : std::nullopt;
      append(expanded,
             text ? with_response_files(response_file_words(*text), depth + 1) : Strings{word});
    }
    return expanded;
  }

  static bool goes_to_linker(const Strings& words, std::size_t at) {
    return at < words.size() &&
           (starts_with(words[at], "-Wl,") || (words[at] == "-Xlinker" && at + 1 < words.size()));
  }

  /// An option of the linker and its value may come in two wrappers, so a run of them is one
  /// argument.
  Argument linker_argument(const Strings& words, std::size_t at, std::size_t depth) {
    Argument argument;
    Strings handed_on;
    for (; goes_to_linker(words, at); ++at) {
      argument.words.push_back(words[at]);
      if (words[at] == "-Xlinker") {
        argument.words.push_back(words[++at]);
        handed_on.push_back(words[at]);
      } else {
        append(handed_on, split(words[at].substr(4), ","));
      }
    }
    argument.options = read_options(Tool::linker, handed_on, Values::text, depth);
    return argument;
  }

  Argument argument_at(Tool tool, const Strings& words, std::size_t at, Values values,
                       std::size_t depth) {
    const std::string& word = words[at];
    const std::string* next = at + 1 < words.size() ? &words[at + 1] : nullptr;
    if (word.size() < 2 || word[0] != '-') {
      note_shell(tool, word, "");
      return {{word},
              {starts_with(word, "@") ? unknown_option(tool, word) : input_file(tool, word)}};
    }
    Match match = longest_match(tool, word, values);
    if (tool == Tool::nvcc && (match.spec == nullptr || is_gccs(match, word, next)))
      return forwarded(word, depth);
    if (match.spec == nullptr) return {{word}, {unknown_option(tool, word)}};
    if (!match.value && next == nullptr) {
      // The linker may find the value in the word that follows among the compiler's.
      if (tool != Tool::linker) fail("the option " + word + " has no value");
      return {{word}, {unknown_option(tool, word)}};
    }
    Argument argument{match.value ? Strings{word} : Strings{word, *next}, {}};
    const Option whole{match.spec, match.value ? *match.value : *next};
    argument.options = tool == Tool::nvcc ? nvcc_items(whole, values, depth) : Options{whole};
    return argument;
  }

  /// nvcc hands on only this one word, so an option that needs the next is not the host's.
  Argument forwarded(const std::string& word, std::size_t depth) {
    note_shell(Tool::nvcc, word, "*?~;&|<> \t'\"\\");
    const Match match = longest_match(Tool::host, word, Values::text);
    if (match.spec == nullptr || !match.value) return {{word}, {unknown_option(Tool::nvcc, word)}};
    return {{word}, read_options(Tool::host, {word}, Values::text, depth)};
  }

  Options nvcc_items(const Option& whole, Values values, std::size_t depth) {
    const Meaning meaning = whole.meaning();
    const bool unquoted = meaning == Meaning::to_host || whole.has(effect::may_name_file);
    note_shell(Tool::nvcc, whole.value,
               unquoted                    ? "*?~;&|<>"
               : meaning == Meaning::macro ? ""
                                           : "\\");
    if (meaning == Meaning::to_host)
      return read_options(Tool::host, host_words(whole.value), Values::text, depth);
    if (meaning == Meaning::options_file) return options_in_files(whole, depth);
    const bool separate = meaning == Meaning::library || meaning == Meaning::library_dir ||
                          (is_for_preprocessor(meaning) && values == Values::nvcc_lists);
    if (!separate) return {whole};
    Options items;
    for (const auto& item : nvcc_list(whole.value)) {
      // A definition keeps its quotes, and passes through a shell's double quotes.
      items.push_back(
          {whole.spec, meaning == Meaning::macro
                           ? replace_all(replace_all(trim(item), "\\\\", "\\"), "\\$", "$")
                           : replace_all(trim(item), "\"", "")});
    }
    return items;
  }

  Options options_in_files(const Option& whole, std::size_t depth) {
    Options options;
    for (const auto& name : nvcc_list(whole.value)) {
      const auto text = read_options_file(replace_all(name, "\"", ""), depth);
      if (!text) return {unknown_option(Tool::nvcc, "--options-file=" + whole.value)};
      append(options, read_options(Tool::nvcc, nvcc_words(*text), Values::nvcc_lists, depth + 1));
    }
    return options;
  }

  void note_shell(Tool tool, const std::string& text, const std::string& more_characters) {
    if (tool == Tool::nvcc && contains_any(text, "$`" + more_characters)) result_.shell_acts = true;
  }

  const ReadFile& read_;
  ParsedOptions& result_;
};

}  // namespace

Options options_of(const std::vector<Argument>& arguments) {
  Options all;
  for (const auto& argument : arguments) append(all, argument.options);
  return all;
}

void ParsedOptions::check(const std::string& fix) const {
  if (!failure.empty()) throw Error(Failure::input, failure, fix);
}

ParsedOptions parse_options(Tool tool, const Strings& words, Values values, const ReadFile& read) {
  ParsedOptions result;
  result.arguments = OptionParser(read, result).parse(tool, words, values, 0);
  return result;
}

Options options_in(Tool tool, const Strings& words) {
  Strings present = words;
  std::erase(present, "");
  const ParsedOptions parsed = parse_options(tool, present);
  parsed.check("correct that option");
  return parsed.options();
}

Strings response_file_words(std::string_view text) {
  Strings words;
  bool in_word = false;
  char open_quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (open_quote == 0 && contains(" \t\r\n\f\v", {&c, 1})) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    // Unlike in a shell, a backslash also escapes within single quotes.
    if (c == '\\') {
      words.back() += text.substr(++i, 1);
    } else if (open_quote == 0 ? c == '"' || c == '\'' : c == open_quote) {
      open_quote = open_quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  return words;
}

}  // namespace cudaop::core
