#include <cstring>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "pipeline/build_environment.hpp"
#include "pipeline/journal.hpp"
#include "toolchain_options.hpp"

// `cudaop run` and `cudaop env`.

namespace cudaop::core {
namespace {

struct RunOptions {
  ToolchainOptions toolchain;
  Strings command;
  std::string format = "sh";
};

BuildEnvironment environment_for(const RunOptions& options, const Context& context) {
  Recipe recipe;
  recipe.name = "package";
  recipe.with_cuda = true;
  Request request = options.toolchain.request(recipe, context);
  if (const auto python = python_of_command(options.command, context.environment);
      python && !request.python)
    request.python = Setting{"--python", python->string()};
  BuildEnvironment build =
      prepare_build_environment(request, options.toolchain.framework.empty(), context);
  for (const auto& note : build.notes) context.log.note(note);
  return build;
}

void summarise(const Toolchain& toolchain, const Journal& journal, const Log& log) {
  for (const auto& note : journal.notes) log.note(note);
  const Toolkit& toolkit = toolchain.cuda->toolkit;
  log.note("CUDA " + major_minor(toolkit.version) + " at " + toolkit.root.string() + ", " +
           describe(toolchain.host) +
           (toolchain.framework ? ", for " + describe(*toolchain.framework) : ""));
  log.note("files compiled: " + std::to_string(journal.compiled) +
           ", from the cache: " + std::to_string(journal.hits));
}

Outcome run_in_view(const RunOptions& options, const Context& context) {
  const BuildEnvironment build = environment_for(options, context);
  Process process = context.process(options.command);
  process.in_our_place = process.with_our_streams = true;
  if (build.variables.empty()) return run(process);

  const TemporaryFolder scratch(context.temporary_folder);
  const Path file = scratch.path() / "journal";
  write_file(file, "");
  for (const auto& [name, value] : build.variables) process.environment.variables[name] = value;
  process.environment.variables[journal_variable] = file.string();
  Outcome outcome = run(process);
  if (outcome.end != Outcome::End::exited) return outcome;

  const Toolchain& toolchain = build.selection.toolchain;
  const Journal journal = read_journal(file);
  summarise(toolchain, journal, context.log);
  if (outcome.ok() && journal.compiled + journal.hits > 0 && !journal.with_cuda)
    context.log.warning(
        "none of them was CUDA; some packages leave their kernels out where no GPU is visible");
  if (outcome.ok() && journal.compiled + journal.hits == 0 && installs_packages(options.command))
    context.log.note(
        "if that was meant to compile, an earlier build or a prebuilt wheel was used instead, "
        "with its own architectures and headers\nfix: remove the package's build folder, and add "
        "--no-cache-dir --force-reinstall --no-deps");
  if (outcome.ok()) return outcome;
  if (!journal.cause.empty()) {
    context.log.note("cause: " + journal.cause);
  } else if (toolchain.framework && journal.compiled + journal.hits == 0 &&
             builds_in_isolation(options.command, context.environment)) {
    context.log.note("the build was isolated, so it could not see your " +
                     describe(*toolchain.framework) + "\nfix: add --no-build-isolation");
  }
  return outcome;
}

void run_build(RunOptions& options, const Context& context) {
  if (options.command.empty()) {
    throw Error(Failure::input, "there is no command to run",
                "write: cudaop run -- pip install --no-build-isolation .");
  }
  Outcome outcome = run_in_view(options, context);
  if (outcome.end == Outcome::End::not_started) {
    Log::relay("error: cannot run " + options.command[0] + ": " + std::strerror(outcome.code) +
               "\n");
    outcome = {Outcome::End::exited, outcome.code == ENOENT ? 127 : 126};
  }
  end_as(outcome);
}

void print_environment(RunOptions& options, const Context& context) {
  const BuildEnvironment build = environment_for(options, context);
  if (options.format == "json")
    return print(to_text(Json{{"schema", 1}, {"variables", build.variables}}));
  for (const auto& [name, value] : build.variables)
    print("export " + name + "=" + shell_quote(value) + "\n");
}

}  // namespace

void add_run(Command tool) {
  const auto options = std::make_shared<RunOptions>();
  Command run = tool.add("run", "Run any build, such as pip install, on the chosen toolchain");
  options->toolchain.declare(run);
  run.arguments("COMMAND", "The build, after --", options->command);
  run.on_run(options, run_build);

  Command env = tool.add("env", "Print the variables of `cudaop run`, for a shell to evaluate");
  options->toolchain.declare(env);
  env.choice("--format", {"sh", "json"}, "The form of the answer", options->format);
  env.on_run(options, print_environment);
}

}  // namespace cudaop::core
