#include "answer.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "check/load_check.hpp"
#include "command.hpp"
#include "discover/discover.hpp"
#include "toolchain/resolve.hpp"

// What a loader runs before it opens a library that was built ahead of time.

namespace cudaop::core {
namespace {

struct CheckOptions {
  ToolchainOptions toolchain;
  Strings libraries;
  std::string format;
};

void check(CheckOptions& options, const Context& context) {
  Recipe recipe{.name = "op"};
  const Request request = options.toolchain.request(recipe, context);
  const Machine machine = discover_for_loading(request, Search(context));
  Json answer = Json::object();
  for (const auto& path : options.libraries) {
    const ElfFile library(path);
    for (const auto& warning : check_before_loading(library, machine, request.loaded))
      context.log.warning(warning);
    answer = library_answer(library, recipe);
  }
  print_answer(answer, "json");
}

}  // namespace

void add_check(Command tool) {
  const auto options = std::make_shared<CheckOptions>();
  Command command = tool.add("check", "");
  command.arguments("LIBRARY", "The library to be loaded", options->libraries);
  command.choice("--format", {"json"}, "The form of the answer", options->format);
  add_toolchain_options(command, options->toolchain);
  command.on_run(options, check);
}

}  // namespace cudaop::core
