#include "base/error.hpp"
#include "base/files.hpp"
#include "cmake_script.hpp"
#include "command.hpp"
#include "front/cmake/commands.hpp"

// What the CMake package and the builds that it generates run.

namespace cudaop::core {
namespace {

struct CMakeStepOptions {
  std::string op_file;
  Strings descriptions;
  Strings command;
};

void cmake_probe(CMakeStepOptions& options, const Context& context) {
  if (options.descriptions.empty()) return print(cmake_constants());
  const CMakeAnswer answer = answer_cmake(Description(options.descriptions), context);
  update_file(options.op_file, serialize(answer.op));
  print(cmake_script(answer, options.op_file));
}

void run_command(CMakeStepOptions& options, const Context& context) {
  const Strings& command = options.command;
  if (command.empty())
    throw Error(Failure::input, "there is no command to run", "write it after --");
  end_with(serve_cmake_link(options.op_file, command, context));
}

}  // namespace

void add_cmake_steps(Command tool) {
  const auto options = std::make_shared<CMakeStepOptions>();
  Command probe = tool.add("cmake-probe", "");
  probe.option("--description", "FILE", "The question; without it, what is always the same",
               options->descriptions);
  probe.option("--op", "FILE", "Where to save what the build needs", options->op_file);
  probe.on_run(options, cmake_probe);

  Command command = tool.add("cmake-command", "");
  command.option("--op", "FILE", "What cmake-probe saved", options->op_file);
  command.arguments("COMMAND", "The link, after --", options->command);
  command.on_run(options, run_command);
}

}  // namespace cudaop::core
