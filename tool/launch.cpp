#include "base/error.hpp"
#include "base/log.hpp"
#include "cache/inputs.hpp"
#include "check/link_check.hpp"
#include "command.hpp"
#include "command/depfile.hpp"
#include "command/host_command.hpp"
#include "discover/host_compilers.hpp"
#include "pipeline/builder.hpp"
#include "pipeline/execute.hpp"
#include "plan/plan.hpp"

// The launcher of the commands that CMake itself runs for an op. Compiles go through the cache, and
// links get the same checks and explanations as on the runtime path.

namespace cudaop::core {
namespace {

struct LaunchOptions {
  /// Given for a compile, not for a link.
  std::string toolchain_file;
  Strings launcher;
  Strings command;
};

void run_as_given(const LaunchOptions& options) {
  Process process{options.launcher};
  append(process.command, options.command);
  log::detail(shell_line(process.command));
  Outcome outcome = run(process);
  const auto flag = std::find(options.command.begin(), options.command.end() - 1, "-o");
  const Path output = flag + 1 != options.command.end() ? flag[1] : "";
  if (options.toolchain_file.empty() && outcome.ok()) {
    check_undefined_symbols(output, options.command, outcome);
    if (!outcome.ok()) remove_tree(output);
  }
  if (!outcome.ok()) report_failure(outcome, options.command[0], name_of(output));
  print(outcome.out);
  log::relay(outcome.err);
}

void launch(LaunchOptions& options) {
  if (options.command.empty())
    throw Error(Failure::input, "there is no command to launch", "write it after --");
  const auto parsed =
      options.toolchain_file.empty() ? std::nullopt : parse_host_command(options.command);
  if (!parsed) return run_as_given(options);

  // The project's compiler need not be the one that nvcc uses.
  Request request;
  request.compiler_orders = {{"the project's compiler", parsed->command[0]}};
  const auto compiler = named_compilers(request, Search(Environment::current())).front();
  if (!compiler.failure.empty()) return run_as_given(options);
  Toolchain toolchain = read_toolchain(options.toolchain_file);
  toolchain.host = compiler.thing;

  const Step step = plan_host_compile(parsed->command, parsed->source, toolchain);
  const Builder builder({false, false, options.launcher});
  const Builder::Result result = builder.obtain(step, "object.o");
  deliver(result, parsed->output);
  if (parsed->depfile.empty()) return;
  // The Makefile generators expect the source first.
  Paths read = recorded_files(result.entry.inputs, step.movable_dirs);
  std::stable_partition(read.begin(), read.end(),
                        [&](const Path& file) { return file == parsed->source; });
  replace_file(
      parsed->depfile,
      format_depfile(
          parsed->depfile_target.empty() ? parsed->output.string() : parsed->depfile_target, read));
}

}  // namespace

void add_launch(Command tool) {
  const auto options = std::make_shared<LaunchOptions>();
  Command command = tool.add("launch", "");
  command.option("--toolchain", "FILE", "What `probe --save-toolchain` wrote",
                 options->toolchain_file);
  command.option("--launcher", "WORD", "The project's own launcher", options->launcher);
  command.arguments("COMMAND", "The compiler's command line, after --", options->command);
  command.on_run(options, launch);
}

}  // namespace cudaop::core
