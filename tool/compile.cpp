#include "base/error.hpp"
#include "command.hpp"
#include "pipeline/serve_compile.hpp"

namespace cudaop::core {

const char* const compile_summary = "Run nvcc, gcc or clang through the cache, as ccache does";

void compile(Strings words, Context& context) {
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
    } else if (words[0] != "--") {
      throw Error(Failure::input, quote(words[0]) + " comes before the compiler",
                  "write: " + usage);
    }
  }
  if (words.empty()) throw Error(Failure::input, "the compiler is missing", "write: " + usage);
  const Outcome outcome = serve_compile(words, context);
  print(outcome.out);
  Log::relay(outcome.err);
  end_as(outcome);
}

}  // namespace cudaop::core
