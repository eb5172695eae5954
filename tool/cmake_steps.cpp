#include "base/error.hpp"
#include "base/files.hpp"
#include "cmake_script.hpp"
#include "command.hpp"
#include "pipeline/op_compile.hpp"
#include "pipeline/op_link.hpp"
#include "pipeline/released_folder.hpp"

// What the CMake package and the builds that it generates run.

namespace cudaop::core {
namespace {

struct CMakeStepOptions {
  std::string op_file;
  std::string toolchain_file;
  Strings descriptions;
  std::string output;
  std::string depfile;
  Strings launcher;
  Strings command;
};

void cmake_probe(CMakeStepOptions& options, const Context& context) {
  if (options.descriptions.empty()) return print(cmake_constants());
  const CMakeAnswer answer = answer_cmake(Description(options.descriptions), context);
  update_file(options.op_file, serialize(answer.op));
  print(cmake_script(answer, options.op_file));
}

void cmake_object(CMakeStepOptions& options, const Context& context) {
  make_described_object(options.toolchain_file, options.descriptions, options.output,
                        options.depfile, context);
}

void run_command(CMakeStepOptions& options, const Context& context) {
  const Strings& command = options.command;
  if (command.empty())
    throw Error(Failure::input, "there is no command to run", "write it after --");
  print(options.toolchain_file.empty()
            ? run_cmake_link(options.op_file, command, options.launcher, context)
            : compile_for_op(cmake_command(options.toolchain_file, command, options.launcher),
                             context));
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

  // The rest is for the build folders of release da65bb1.
  command.option("--toolchain", "FILE", "Given for a compile", options->toolchain_file);
  command.option("--launcher", "WORD", "The project's own launcher", options->launcher);
  Command object = tool.add("cmake-object", "");
  object.option("--toolchain", "FILE", "What the probe saved", options->toolchain_file);
  object.option("--description", "FILE", "The properties of the target or the source",
                options->descriptions);
  object.option("-o", "FILE", "The object", options->output);
  object.option("--depfile", "FILE", "Where to list the headers", options->depfile);
  object.on_run(options, cmake_object);
}

}  // namespace cudaop::core
