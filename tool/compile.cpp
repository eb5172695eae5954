#include "base/error.hpp"
#include "command.hpp"
#include "pipeline/meson.hpp"
#include "pipeline/op_compile.hpp"
#include "pipeline/serve_compile.hpp"
#include "pipeline/view_command.hpp"

namespace cudaop::core {

const char* const compile_summary = "Run nvcc, gcc or clang through the cache, as ccache does";

void compile(Strings words, Context& context) {
  // Build systems' own: [--launcher WORD...] --op=FILE from CMake, --ops=FOLDER from Meson.
  const auto op = std::find_if(words.begin(), words.end(),
                               [](const auto& word) { return starts_with(word, "--op="); });
  if (words.end() - op > 1 && (op == words.begin() || words[0] == "--launcher")) {
    const Strings launcher(std::min(words.begin() + 1, op), op);
    return print(
        compile_for_op(cmake_command(op->substr(5), {op + 1, words.end()}, launcher), context));
  }
  Path meson_folder;
  Path view;
  if (context.log.level != Log::Level::verbose) context.log.level = Log::Level::silent;
  const std::string usage = "cudaop compile [--verbose] COMPILER ARG...";
  for (; !words.empty() && starts_with(words[0], "-"); words.erase(words.begin())) {
    if (words[0] == "-h" || words[0] == "--help") {
      return print(std::string(compile_summary) + "\nUsage: " + usage +
                   "\n\nThe files, messages and exit status are the compiler's own.\n\nOptions:\n"
                   "  -v,--verbose  Say whether the cache was used, and if not, why\n");
    }
    if (words[0] == "-v" || words[0] == "--verbose") {
      context.log.level = Log::Level::verbose;
    } else if (starts_with(words[0], "--ops=")) {
      meson_folder = words[0].substr(6);
    } else if (starts_with(words[0], "--view=")) {
      view = words[0].substr(7);
    } else if (words[0] != "--") {
      throw Error(Failure::input, quote(words[0]) + " comes before the compiler",
                  "write: " + usage);
    }
  }
  if (words.empty()) throw Error(Failure::input, "the compiler is missing", "write: " + usage);
  const Outcome outcome = !view.empty() ? serve_view_command(read_view(view), words, context)
                          : !meson_folder.empty() ? serve_meson(meson_folder, words, context)
                                                  : serve_compile(words, context).outcome;
  print(outcome.out);
  Log::relay(outcome.err);
  end_as(outcome);
}

}  // namespace cudaop::core
