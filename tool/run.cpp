#include <cstring>

#include "base/error.hpp"
#include "base/json.hpp"
#include "command.hpp"
#include "front/view/environment.hpp"

// `cudaop run` and `cudaop env`.

namespace cudaop::core {
namespace {

struct RunOptions {
  ToolchainOptions toolchain;
  Strings command;
  std::string format = "sh";
};

void run_build(RunOptions& options, const Context& context) {
  if (options.command.empty()) {
    throw Error(Failure::input, "there is no command to run",
                "write: cudaop run -- pip install --no-build-isolation .");
  }
  Outcome outcome = run_in_view(options.toolchain, options.command, context);
  if (outcome.end == Outcome::End::not_started) {
    Log::relay("error: cannot run " + options.command[0] + ": " + std::strerror(outcome.code) +
               "\n");
    outcome = {Outcome::End::exited, outcome.code == ENOENT ? 127 : 126};
  }
  end_as(outcome);
}

void print_environment(RunOptions& options, const Context& context) {
  const BuildEnvironment build =
      prepare_build_environment(options.toolchain, /*command=*/{}, context);
  if (options.format == "json")
    return print(to_text(Json{{"schema", 1}, {"variables", build.variables}}));
  for (const auto& [name, value] : build.variables)
    print("export " + name + "=" + shell_quote(value) + "\n");
}

}  // namespace

void add_run(Command tool) {
  const auto options = std::make_shared<RunOptions>();
  Command run = tool.add("run", "Run any build, such as pip install, on the chosen toolchain");
  add_toolchain_options(run, options->toolchain);
  run.arguments("COMMAND", "The build, after --", options->command);
  run.on_run(options, run_build);

  Command env = tool.add("env", "Print the variables of `cudaop run`, for a shell to evaluate");
  add_toolchain_options(env, options->toolchain);
  env.choice("--format", {"sh", "json"}, "The form of the answer", options->format);
  env.on_run(options, print_environment);
}

}  // namespace cudaop::core
