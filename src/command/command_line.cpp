#include "command/command_line.hpp"

#include "command/nvcc_text.hpp"
#include "command/render.hpp"

namespace cudaop::core {
namespace {

std::vector<Argument> as_arguments(Tool tool, const Options& options) {
  std::vector<Argument> arguments;
  for (const auto& one : options) arguments.push_back({render(tool, {one}), {one}});
  return arguments;
}

Strings words_of(const std::vector<Argument>& arguments) {
  Strings words;
  for (const auto& argument : arguments) append(words, argument.words);
  return words;
}

std::optional<Verdict> doubt_about_variables(const Environment& environment) {
  for (const char* name : {"DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "GCC_COMPARE_DEBUG",
                           "CCC_OVERRIDE_OPTIONS", "CC_PRINT_OPTIONS", "CC_PRINT_HEADERS",
                           "CC_PRINT_PROC_STAT", "CC_LOG_DIAGNOSTICS", "compiler-bindir"}) {
    if (environment.variables.contains(name)) return Verdict{Reason::variable_set, name};
  }
  return std::nullopt;
}

}  // namespace

void CommandLine::add_first(const Options& options) {
  prepend(arguments, as_arguments(tool, options));
}

void CommandLine::add_last(const Options& options) {
  append(arguments, as_arguments(tool, options));
}

void CommandLine::remove(const std::function<bool(const Option&)>& test) {
  std::erase_if(arguments, [&](const Argument& one) {
    return one.options.size() == 1 && one.words[0] != "--options-file" && test(one.options[0]);
  });
}

CommandLine parse_command_line(Tool tool, const Strings& command, const Environment& environment,
                               const ReadFile& read, Values values) {
  CommandLine line{.tool = tool, .program = command.at(0), .spelling = {.command = command}};
  line.doubt = doubt_about_variables(environment);
  std::string failure;
  const auto parse = [&](const Strings& words, Values kind) {
    ParsedOptions parsed = parse_options(tool, words, kind, read);
    append(line.spelling.files, parsed.files);
    if (parsed.shell_acts) line.doubt = {Reason::shell_characters};
    if (failure.empty()) failure = parsed.failure;
    return std::move(parsed.arguments);
  };
  const auto parse_variable = [&](const char* name) {
    line.spelling.variables.push_back(environment.get(name).value_or(""));
    return options_of(parse(nvcc_words(line.spelling.variables.back()), Values::nvcc_lists));
  };

  if (tool == Tool::nvcc) line.prepended = parse_variable("NVCC_PREPEND_FLAGS");
  line.arguments = parse({command.begin() + 1, command.end()}, values);
  if (tool == Tool::nvcc) line.appended = parse_variable("NVCC_APPEND_FLAGS");
  line.opened = words_of(line.arguments);
  if (!failure.empty()) line.doubt = {Reason::unreadable_options, failure};
  return line;
}

Strings render(const CommandLine& line) {
  Strings words = words_of(line.arguments);
  const auto untouched =
      std::search(words.begin(), words.end(), line.opened.begin(), line.opened.end());
  if (untouched != words.end() || line.opened.empty()) {
    const Strings& given = line.spelling.command;
    words.insert(words.erase(untouched, untouched + std::ssize(line.opened)), given.begin() + 1,
                 given.end());
  }
  words.insert(words.begin(), line.program.string());
  prepend(words, line.launcher);
  return words;
}

}  // namespace cudaop::core
