#include "pipeline/op_link.hpp"

#include "base/hash.hpp"
#include "check/diagnose.hpp"
#include "check/link_check.hpp"
#include "command/parse_command.hpp"
#include "pipeline/op_compile.hpp"
#include "pipeline/recorded_op.hpp"
#include "plan/given.hpp"
#include "plan/usage.hpp"

namespace cudaop::core {
namespace {

Outcome link_device_code(const OpCommand& command, const Context& context) {
  const Strings arguments(command.words.begin() + 1, command.words.end());
  Process process = context.process(plan_given_device_link(
      parse_options(Tool::nvcc, arguments, Values::nvcc_lists, read_options_from_disk).arguments,
      command.op));
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"})
    process.environment.variables.erase(name);
  context.log.detail(shell_line(process.command));
  Outcome outcome = run(process);
  throw_if_failed(outcome, Stage::link, process.command[0], "the device code");
  return outcome;
}

Outcome link_library(const Path& op_file, Strings words, Strings launcher, const Context& context) {
  // The project's linker launcher stands before the compiler.
  const auto compiler = std::find_if(words.begin(), words.end(), [](const auto& word) {
    return word[0] == '-' || tool_named(word);
  });
  if (compiler != words.end() && (*compiler)[0] != '-') {
    launcher.insert(launcher.end(), words.begin(), compiler);
    words.erase(words.begin(), compiler);
  }
  for (const auto& folder :
       op_file.empty() ? Strings() : read_configured_op(op_file).foreign_link_dirs) {
    const auto added = std::find(words.rbegin(), words.rend(), "-L" + folder);
    if (added != words.rend()) words.erase(std::next(added).base());
  }
  Link link = parse_link(words, read_options_from_disk);
  // The probe, which gave CMake this option, does not see the project's flags.
  if (must_leave_symbols_open(link.libraries)) {
    words.erase(std::remove(words.begin(), words.end(), no_undefined_symbols), words.end());
    link = parse_link(words, read_options_from_disk);
  }
  Outcome outcome = run_through(launcher, words, context);
  const bool linked = outcome.ok();
  check_undefined_symbols(link.output, link, outcome, context);
  if (linked && !outcome.ok()) remove_tree(link.output);
  throw_if_failed(outcome, Stage::link, link.compiler, name_of(link.output));
  if (!op_file.empty())
    record_link(cmake_link_record(op_file, link.output), op_file, Tool::host, link.libraries,
                context.environment);
  return outcome;
}

}  // namespace

std::string run_cmake_link(const Path& op_file, const Strings& command, const Strings& launcher,
                           const Context& context) {
  Outcome outcome;
  if (has(command, "-dlink") && !op_file.empty()) {
    const OpCommand device = cmake_command(op_file, command, {});
    outcome = device.op.toolchain.cuda ? link_device_code(device, context)
                                       : run_through({}, command, context);
  } else {
    outcome = has(command, "-o") ? link_library(op_file, command, launcher, context)
                                 : run_through(launcher, command, context);
  }
  throw_if_failed(outcome, Stage::link, command[0], "the op");
  Log::relay(outcome.err);
  return outcome.out;
}

Path cmake_link_record(const Path& op_file, const Path& library) {
  return op_file.parent_path() / (hash_text(real_path(library).string()) + ".json");
}

}  // namespace cudaop::core
