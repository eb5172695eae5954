// The parser of command lines. The input is a tool, then words that end at line breaks. Every file
// of options holds the input too.
#include <cstdlib>

#include "base/error.hpp"
#include "command/parse_command.hpp"
#include "command/render.hpp"

using namespace cudaop::core;

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string text(data, size);
  if (text.empty() || text.find('\0') != std::string::npos) return 0;
  const Tool tool = text[0] % 2 == 0 ? Tool::nvcc : Tool::host;
  Strings words = split(text.substr(1), "\n");
  parse_options(text[0] % 2 == 0 ? Tool::nvrtc : Tool::linker, words);
  words.insert(words.begin(), "compiler");
  const auto read = [&](const Path& file) {
    return file == "a" ? std::optional(text.substr(size / 2)) : std::nullopt;
  };
  const CommandLine line = parse_command_line(tool, words, {}, read,
                                              text[0] % 4 < 2 ? Values::text : Values::nvcc_lists);
  if (render(line) != words) std::abort();
  const auto step = step_in(line);
  if (const auto* compile = std::get_if<Compile>(&step)) {
    if (render(*compile) != words) std::abort();
    fixed_include_dirs(*compile);
    named_files(compile->options);
  }
  try {
    render(tool, line.options());
    targets_named(line.options());
  } catch (const cudaop::Error&) {  // A refusal is an answer.
  }
  return 0;
}
