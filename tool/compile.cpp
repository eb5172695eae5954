#include "base/error.hpp"
#include "command.hpp"
#include "front/cmake/commands.hpp"
#include "front/launcher/launcher.hpp"
#include "front/meson/meson.hpp"
#include "front/view/compilers.hpp"
#include "front/view/journal.hpp"
#include "help.hpp"

namespace cudaop::core {

const char* const compile_summary = "Run nvcc, gcc or clang through the cache, as ccache does";

void compile(Strings words, Context& context) {
  // Build systems' own: [--launcher WORD...] --op=FILE from CMake, --ops=FOLDER from Meson.
  const auto op =
      std::ranges::find_if(words, [](const auto& word) { return starts_with(word, "--op="); });
  if (words.end() - op > 1 && (op == words.begin() || words[0] == "--launcher")) {
    const Strings launcher(std::min(words.begin() + 1, op), op);
    end_with(serve_cmake_compile(op->substr(5), launcher, {op + 1, words.end()}, context));
  }
  Path meson_folder;
  Path view;
  if (context.log.level != Log::Level::verbose) context.log.level = Log::Level::silent;
  const std::string usage = "cudaop compile [--verbose] COMPILER ARG...";
  for (; !words.empty() && starts_with(words[0], "-"); words.erase(words.begin())) {
    if (words[0] == "-h" || words[0] == "--help") {
      return print(std::string(compile_summary) + "\nUsage: " + usage +
                   "\n\nThe files, messages and exit status are the compiler's own.\n\nOptions:\n"
                   "  -v,--verbose  Say whether the cache was used, and if not, why\n\n"
                   "Example:\n  " +
                   std::ranges::find(command_uses(), "compile", &CommandUse::name)->example + "\n");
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
  try {
    if (!view.empty()) end_with(serve_view_command(read_view(view), words, context));
    end_with(meson_folder.empty() ? serve_launcher(words, context)
                                  : serve_meson(meson_folder, words, context));
  } catch (const Error& error) {
    tell_of_error(error.what(), context);
    throw;
  }
}

void end_with(const Outcome& outcome) {
  print(outcome.out);
  Log::relay(outcome.err);
  end_as(outcome);
}

}  // namespace cudaop::core
