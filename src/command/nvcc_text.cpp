#include "command/nvcc_text.hpp"

#include <map>

#include "base/error.hpp"

namespace cudaop::core {
namespace {

bool has_any(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

bool starts_with_any(const std::string& text, const Strings& prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](const auto& prefix) { return starts_with(text, prefix); });
}

/// Splits the value of -Xcompiler as nvcc and then a shell would, but expands nothing.
Strings host_words(const std::string& value) {
  Strings items(1);
  bool quoted = false;
  for (std::size_t i = 0; i < value.size(); ++i) {
    if (value[i] == '"') quoted = !quoted;
    if (value[i] == '\\' && i + 1 < value.size()) {
      items.back() += value[++i];
    } else if (value[i] == ',' && !quoted) {
      items.emplace_back();
    } else {
      items.back() += value[i];
    }
  }
  Strings words;
  for (const auto& item : items) append(words, shell_words(item));
  return words;
}

/// gcc's families of options, less the members that nvcc claims for itself.
bool is_host_option(const std::string& option) {
  static const Strings nvccs = {"-fmad",
                                "-ftz",
                                "-fatbin",
                                "-forward-unknown",
                                "-fdevice-",
                                "-ftemplate-",
                                "-frandom-seed",
                                "-maxrregcount",
                                "-m64",
                                "-Werror=all-warnings",
                                "-Werror=cross-execution-space-call",
                                "-Werror=default-stream-launch",
                                "-Werror=missing-launch-bounds",
                                "-Werror=ext-lambda-captures-this",
                                "-Wdefault-stream-launch",
                                "-Wmissing-launch-bounds",
                                "-Wext-lambda-captures-this",
                                "-Wreorder",
                                "-Wno-deprecated-gpu-targets",
                                "-Wno-deprecated-declarations"};
  if (starts_with_any(option, nvccs)) return false;
  return starts_with_any(option,
                         {"-f", "-W", "-m", "-ggdb", "-gdwarf", "-pedantic", "--sysroot"}) ||
         has(Strings{"-pthread", "-pipe", "-Os", "-Og", "-Oz", "-Ofast", "-g0", "-g1", "-g2",
                     "-g3"},
             option);
}

class OptionReader {
 public:
  explicit OptionReader(const Strings& words) : words_(words) {}

  NvccOptions read() {
    while (next_ < words_.size()) read_one(words_[next_++]);
    return result_;
  }

 private:
  /// The value of `word` if it is one of `names`, given as "name=value" or as two words.
  std::optional<std::string> value_of(const std::string& word, const Strings& names) {
    for (const auto& name : names) {
      if (starts_with(word, name + "=")) return word.substr(name.size() + 1);
      if (word != name) continue;
      if (next_ == words_.size())
        throw Error(Failure::input, "the CUDA option " + name + " has no value",
                    "add the value after it");
      return words_[next_++];
    }
    return std::nullopt;
  }

  bool read_preprocessor(const std::string& word) {
    static const std::map<std::string, std::string> long_names = {{"-I", "--include-path"},
                                                                  {"-D", "--define-macro"},
                                                                  {"-U", "--undefine-macro"},
                                                                  {"-isystem", "--system-include"},
                                                                  {"-include", "--pre-include"}};
    for (const auto& [name, long_name] : long_names) {
      const auto value = value_of(word, {name, long_name});
      if (!value && !starts_with(word, name)) continue;
      result_.preprocessor.push_back(value ? name + *value : word);
      return true;
    }
    return false;
  }

  void read_host(const std::string& value) {
    const Strings words = host_words(value);
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (has(Strings{"-I", "-isystem", "-iquote", "-idirafter", "-include"}, words[i]) &&
          i + 1 < words.size()) {
        result_.host.push_back(words[i] + words[i + 1]);
        ++i;
      } else {
        result_.host.push_back(words[i]);
      }
    }
  }

  void read_one(const std::string& word) {
    if (word.empty() || read_preprocessor(word)) return;
    // A bare -Werror is gcc's. nvcc's takes a kind, and would swallow the next option.
    const bool kind_follows =
        word == "-Werror" && next_ < words_.size() && !starts_with(words_[next_], "-");
    if (const auto host = value_of(word, {"-Xcompiler", "--compiler-options"})) {
      read_host(*host);
    } else if (const auto standard = value_of(word, {"-std", "--std"})) {
      result_.standard = standard_named(*standard);
      if (!result_.standard)
        throw Error(Failure::input, quote(*standard) + " is not a C++ standard",
                    "write -std=c++17 or -std=c++20");
    } else if (value_of(word, {"-optf", "--options-file"}) || word[0] == '@') {
      throw Error(Failure::input,
                  "the CUDA option " + quote(word) +
                      " hides options in a file, where they can be neither checked nor tracked",
                  "list the options themselves");
    } else if (const auto handed_on =
                   value_of(word, {"-Xptxas", "--ptxas-options", "-Xcudafe", "-Xcicc", "-Xfatbin",
                                   "-Xnvlink", "--nvlink-options"})) {
      add_own(word.substr(0, word.find('=')));
      add_own(*handed_on);
    } else if (!kind_follows && is_host_option(word)) {
      result_.host.push_back(word);
    } else {
      add_own(word);
    }
  }

  void add_own(const std::string& word) {
    // A list of codes may stand in quotes or brackets; nvcc reads those itself.
    const bool code_list = contains(word, "code=") && contains(word, "arch=");
    if (has_any(word, "$`;&|<>()'*?#") || (!code_list && has_any(word, "\"\\"))) {
      throw Error(
          Failure::input,
          "the CUDA option " + quote(word) + " holds characters that nvcc would hand to a shell",
          "leave them out; definitions, include folders and -Xcompiler options may hold any text");
    }
    result_.own.push_back(word);
  }

  const Strings& words_;
  std::size_t next_ = 0;
  NvccOptions result_;
};

}  // namespace

NvccOptions parse_nvcc_options(const Strings& options) { return OptionReader(options).read(); }

Strings through_to_host(const Strings& words) {
  Strings arguments;
  for (const auto& word : words) {
    std::string escaped = "-Xcompiler=";
    for (const char c : shell_quote(word)) {
      if (c == '\\' || c == ',' || c == '"') escaped += '\\';
      escaped += c;
    }
    arguments.push_back(escaped);
  }
  return arguments;
}

Strings preprocessor_arguments(const Strings& options) {
  const auto kind_of = [](const std::string& option) {
    return starts_with(option, "-i") ? option.substr(0, 8) : option[1] == 'I' ? "-I" : "-D";
  };
  // nvcc moves what it hands on ahead of its own options, so each kind goes one way to keep its
  // order.
  Strings awkward_kinds;
  for (const auto& option : options) {
    if (kind_of(option) != "-D") check_nvcc_can_name(option);
    if (has_any(option, ",'\"$`\\") || option[1] == 'U') add_once(awkward_kinds, kind_of(option));
  }
  Strings arguments;
  for (const auto& option : options) {
    if (has(awkward_kinds, kind_of(option))) {
      append(arguments, through_to_host({option}));
    } else if (starts_with(option, "-i")) {
      append(arguments, {option.substr(0, 8), option.substr(8)});
    } else {
      arguments.push_back(option);
    }
  }
  return arguments;
}

bool nvcc_takes_source(const Path& source) {
  return !has_any(source.string(), "$`\"\\") && !has_any(name_of(source), ",'=;&|<>()*?#");
}

bool nvcc_takes_compiler(const Path& compiler) {
  // It puts the folder in double quotes and leaves the name bare.
  return compiler.string().find_first_of("$`\"\\") == std::string::npos &&
         shell_quote(name_of(compiler)) == name_of(compiler);
}

void check_nvcc_can_name(const std::string& path) {
  if (has_any(path, "\"\\")) {
    throw Error(Failure::input,
                "nvcc cannot work with the double quote or backslash in " + quote(path),
                "rename that file or folder");
  }
}

std::optional<int> standard_named(std::string_view name) {
  static const std::map<std::string_view, int> drafts = {
      {"1y", 14}, {"1z", 17}, {"2a", 20}, {"2b", 23}, {"2c", 26}};
  const auto year = line_after(name, "++").value_or("");
  if (const auto draft = drafts.find(year); draft != drafts.end()) return draft->second;
  const auto number = parse_integer(year);
  return number && *number > 10 && *number < 98 ? std::optional(static_cast<int>(*number))
                                                : std::nullopt;
}

}  // namespace cudaop::core
