#include "pipeline/cmake_steps.hpp"

#include "check/diagnose.hpp"
#include "check/link_check.hpp"
#include "command/depfile.hpp"
#include "command/parse_command.hpp"
#include "discover/command_tools.hpp"
#include "discover/host_compilers.hpp"
#include "pipeline/builder.hpp"
#include "pipeline/cmake_target.hpp"
#include "pipeline/plan_op.hpp"
#include "plan/usage.hpp"

namespace cudaop::core {
namespace {

Outcome run_through(const Strings& launcher, const Strings& command, const Context& context) {
  Process process = context.process(launcher);
  append(process.command, command);
  context.log.detail(shell_line(process.command));
  return run(process);
}

/// The Makefile generators expect the source first.
void write_depfile(const Path& depfile, const std::string& target, const Path& source, Paths read) {
  for (auto& file : read) file = absolute_path(file);
  sort_unique(read);
  read.erase(std::remove(read.begin(), read.end(), source), read.end());
  read.insert(read.begin(), source);
  replace_file(depfile, format_depfile(target, read));
}

}  // namespace

void make_cmake_object(const Path& toolchain_file, const Strings& descriptions, const Path& output,
                       const Path& depfile, const Context& context) {
  const Toolchain toolchain = read_toolchain(toolchain_file);
  CMakeJob job = parse_cmake_job(read_descriptions(descriptions), toolchain);
  Paths read = read_files_of_options(job.recipe);
  validate(job.recipe);
  const Builder builder({Store::Use::copy_out, false, job.launcher}, context);
  if (!job.objects.empty() && toolchain.cuda)
    return deliver(builder.obtain(plan_device_link(job.recipe, toolchain, job.objects)), output);

  const Path named = job.recipe.sources.at(0).path;
  Source source = job.recipe.sources[0];
  if (!toolchain.cuda && !has_cpu_side(named)) {
    // CMake expects the object in any case.
    context.log.note("leaving out " + name_of(named) + ", which does not test CUDAOP_WITH_CUDA");
    source.path = absolute_path(output.string() + ".empty.cpp");
    update_file(source.path, "");
  }
  Strings warnings;
  // The object's name holds a hash of the source's path within the project.
  const Compile compile = plan_source(job.recipe, toolchain, source, name_of(output),
                                      absolute_path(output), warnings, context);
  for (const auto& warning : warnings) context.log.warning(warning);
  const Builder::Result result = builder.obtain(compile);
  deliver(result, output);
  append(read, recorded_files(result.entry.inputs, compile.movable_dirs));
  write_depfile(depfile, output.string(), named, read);
}

std::string run_cmake_compile(const Path& toolchain_file, const Strings& command,
                              const Strings& launcher, const Context& context) {
  const Search search(context);
  ParsedCommand parsed =
      parse_command(Tool::host, command, context.environment, read_options_from_disk);
  // The project's compiler need not be the one that nvcc uses.
  Request request;
  request.compiler_orders = {{"the project's compiler", command[0]}};
  const auto compiler = named_compilers(request, search).front();
  // CMake's precompiled headers come with this warning.
  const bool precompiled = has(command, "-Winvalid-pch");
  if (!parsed.doubt.empty() || !compiler.failure.empty() || precompiled ||
      parsed.compile->product.name() != "-c") {
    const Outcome outcome = run_through(launcher, command, context);
    throw_if_failed(outcome, Stage::compile, command[0],
                    name_of(parsed.compile ? parsed.compile->source : Path(command.back())));
    Log::relay(outcome.err);
    return outcome.out;
  }

  Toolchain toolchain = read_toolchain(toolchain_file);
  toolchain.host = compiler.thing;
  Compile& given = *parsed.compile;
  given.source = absolute_path(given.source);
  Compile compile = plan_host_compile(given, toolchain);
  identify_surroundings(compile, toolchain.host.path, search);
  const Builder builder({Store::Use::copy_out, false, launcher}, context);
  const Builder::Result result = builder.obtain(compile);
  deliver(result, given.output);
  if (given.depfile) {
    const Option* target = last_of(given.options, Meaning::depfile_form);
    write_depfile(
        given.depfile->file,
        target != nullptr && !target->value.empty() ? target->value : given.output.string(),
        given.source, recorded_files(result.entry.inputs, compile.movable_dirs));
  }
  return {};
}

std::string run_cmake_link(const Strings& command, const Strings& launcher,
                           const Context& context) {
  Strings words = command;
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
  Log::relay(outcome.err);
  return outcome.out;
}

}  // namespace cudaop::core
