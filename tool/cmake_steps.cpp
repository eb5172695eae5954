#include "pipeline/cmake_steps.hpp"

#include "base/error.hpp"
#include "command.hpp"

namespace cudaop::core {
namespace {

struct CMakeStepOptions {
  std::string toolchain_file;
  Strings descriptions;
  std::string output;
  std::string depfile;
  Strings launcher;
  Strings command;
};

void cmake_object(CMakeStepOptions& options, const Context& context) {
  make_cmake_object(options.toolchain_file, options.descriptions, options.output, options.depfile,
                    context);
}

void cmake_command(CMakeStepOptions& options, const Context& context) {
  if (options.command.empty())
    throw Error(Failure::input, "there is no command to run", "write it after --");
  print(options.toolchain_file.empty() ? run_cmake_link(options.command, options.launcher, context)
                                       : run_cmake_compile(options.toolchain_file, options.command,
                                                           options.launcher, context));
}

}  // namespace

void add_cmake_steps(Command tool) {
  const auto options = std::make_shared<CMakeStepOptions>();
  Command object = tool.add("cmake-object", "");
  object.option("--toolchain", "FILE", "What `probe --save-toolchain` wrote",
                options->toolchain_file);
  object.option("--description", "FILE", "The properties of the target or the source",
                options->descriptions);
  object.option("-o", "FILE", "The object", options->output);
  object.option("--depfile", "FILE", "Where to list the headers", options->depfile);
  object.on_run(options, cmake_object);

  Command command = tool.add("cmake-command", "");
  command.option("--toolchain", "FILE", "The same; given for a compile, not for a link",
                 options->toolchain_file);
  command.option("--launcher", "WORD", "The project's own launcher", options->launcher);
  command.arguments("COMMAND", "The compiler's command line, after --", options->command);
  command.on_run(options, cmake_command);
}

}  // namespace cudaop::core
