#include "pipeline/op_compile.hpp"

#include "base/error.hpp"
#include "check/diagnose.hpp"
#include "command/depfile.hpp"
#include "command/nvcc_text.hpp"
#include "command/parse_command.hpp"
#include "discover/command_tools.hpp"
#include "discover/host_compilers.hpp"
#include "pipeline/builder.hpp"
#include "pipeline/fast_compile.hpp"
#include "pipeline/plan_op.hpp"
#include "pipeline/recorded_op.hpp"
#include "plan/given.hpp"
#include "select/architectures.hpp"

namespace cudaop::core {
namespace {

/// CMake quotes the folders in this file for a shell, which is not how nvcc reads them.
void expand_include_files(Strings& words) {
  for (std::size_t i = 1; i + 1 < words.size(); ++i) {
    if (words[i] != "--options-file" || name_of(words[i + 1]) != "includes_CUDA.rsp") continue;
    const Strings listed = shell_words(read_input(words[i + 1], std::size_t{64} << 20));
    const auto at = words.begin() + static_cast<std::ptrdiff_t>(i);
    words.insert(words.erase(at, at + 2), listed.begin(), listed.end());
  }
}

/// One of nvcc's variables as it is now, else as it was when the project was configured.
Options added_by(const std::string& variable, const Strings& configured,
                 const Environment& environment) {
  const auto flags = environment.get(variable);
  if (!flags) return options_in(Tool::nvcc, configured);
  const ParsedOptions parsed =
      parse_options(Tool::nvcc, nvcc_words(*flags), Values::nvcc_lists, read_options_from_disk);
  parsed.check("correct " + variable);
  return parsed.options();
}

Targets own_targets(const Path& path, const Options& options, const ConfiguredOp& op,
                    Strings& warnings) {
  const Cuda& cuda = *op.toolchain.cuda;
  for (const auto& source : op.recipe.sources) {
    if (source.path != real_path(path)) continue;
    for (const Targets& wanted : {targets_named(options), op_targets(op.recipe, cuda)}) {
      if (auto targets = select_source_targets(source, wanted, cuda.toolkit, warnings))
        return std::move(*targets);
    }
  }
  return {};
}

Compile plan_for_nvcc(const Compile& given, const ConfiguredOp& op, const Context& context) {
  const Cuda& cuda = *op.toolchain.cuda;
  Options options = added_by("NVCC_PREPEND_FLAGS", cuda.prepend, context.environment);
  take_options(options, Meaning::host_compiler);
  append(options, given.options);
  append(options, added_by("NVCC_APPEND_FLAGS", cuda.append, context.environment));
  yield_targets(options, op);
  Strings warnings;
  // Only the device link brings the private symbols of two sources together.
  const Unit unit{
      given.source, own_targets(given.source, options, op, warnings),
      hash_input(given.source) + (asks_for_relocatable_code(options) ? given.output.string() : ""),
      absolute_path(given.output)};
  Compile compile = plan_given_cuda_compile(options, op, unit, warnings);
  for (const auto& warning : warnings) context.log.warning(warning);
  apply_fast_compile(compile, cuda.toolkit.version, context);
  identify_surroundings(compile, op.toolchain.host.path, Search(context));
  return compile;
}

/// Nothing if the compile must run as it was written.
std::optional<Compile> plan_for_host(const Compile& given, const OpCommand& command,
                                     const Context& context) {
  const Search search(context);
  Toolchain toolchain = command.op.toolchain;
  if (command.tool == Tool::host) {
    // The project's compiler need not be the one that nvcc uses.
    Request request;
    request.compiler_orders = {{"the project's compiler", command.words[0]}};
    const auto compiler = named_compilers(request, search).front();
    // CMake's precompiled headers come with this warning.
    if (!compiler.failure.empty() || has(command.words, "-Winvalid-pch")) return std::nullopt;
    toolchain.host = compiler.thing;
  }
  Compile compile = plan_given_host_compile(given, toolchain);
  identify_surroundings(compile, toolchain.host.path, search);
  return compile;
}

std::string run_as_written(const OpCommand& command, const Context& context) {
  Strings words = command.words;
  if (command.tool == Tool::nvcc && command.op.toolchain.cuda) {
    const Strings missing =
        missing_nvcc_options(parse_options(Tool::nvcc, words).options(), command.op, false);
    words[0] = command.op.toolchain.cuda->nvcc().path.string();
    words.insert(words.begin() + 1, missing.begin(), missing.end());
  }
  const Outcome outcome = run_through(command.launcher, words, context);
  throw_if_failed(outcome, Stage::compile, words[0], name_of(words.back()));
  Log::relay(outcome.err);
  return outcome.out;
}

bool is_left_out(const Compile& given, const ConfiguredOp& op, const Log& log) {
  if (op.toolchain.cuda) return has(op.left_out, real_path(given.source));
  if (given.tool != Tool::nvcc && language_of(given.source) != Language::cuda) return false;
  if (given.tool == Tool::nvcc && !op.recipe.cuda_optional) {
    throw Error(
        Failure::input,
        name_of(given.source) + " is CUDA, but its op was configured as having no CUDA source",
        "add `CUDART auto` to add_cuda_op()");
  }
  if (!op.recipe.cuda_optional || has_cpu_side(given.source)) return false;
  log.note("leaving out " + name_of(given.source) + ", which does not test CUDAOP_WITH_CUDA");
  return true;
}

}  // namespace

OpCommand cmake_command(const Path& op_file, Strings words, Strings launcher) {
  if (launcher.size() == 2 && name_of(launcher[0]) == "cudaop") launcher.clear();
  const auto first_of_cmake =
      std::find(words.begin(), words.end(), "-forward-unknown-to-host-compiler");
  const bool nvcc = first_of_cmake != words.end() || tool_named(words.at(0)) == Tool::nvcc;
  if (words.end() - first_of_cmake > 1 && starts_with(first_of_cmake[1], "-ccbin="))
    words.erase(first_of_cmake + 1);
  if (nvcc) expand_include_files(words);
  return {nvcc ? Tool::nvcc : Tool::host, words, read_configured_op(op_file), op_file, launcher};
}

std::string compile_for_op(const OpCommand& command, const Context& context) {
  const ConfiguredOp& op = command.op;
  // The variables that nvcc would add are planned, not parsed.
  Environment environment = context.environment;
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"})
    environment.variables.erase(name);
  const ParsedCommand parsed =
      parse_command(command.tool, command.words, environment, read_options_from_disk, Values::text);
  if (!parsed.compile || parsed.compile->product.spec->ending != ".o")
    return run_as_written(command, context);

  Compile given = *parsed.compile;
  const Path named = given.source = absolute_path(given.source);
  check_encoding(named);
  for (auto& one : given.options) {
    const bool names_folder = one.meaning() == Meaning::include_dir || one.name() == "-isystem";
    if (names_folder && parsed.doubt.empty()) one.value = absolute_path(one.value).string();
  }
  if (given.product.name() != "-c" && command.tool == Tool::nvcc)
    given.options.push_back(
        option(Tool::nvcc, "-rdc", given.product.name() == "-dc" ? "true" : "false"));
  const Compile recorded = given;
  if (is_left_out(given, op, context.log)) given.source = empty_source_for(given.output);

  std::optional<Compile> compile;
  if (command.tool == Tool::nvcc && op.toolchain.cuda) {
    compile = plan_for_nvcc(given, op, context);
  } else if (command.tool == Tool::nvcc || parsed.doubt.empty() || given.source != named) {
    compile = plan_for_host(given, command, context);
  }
  if (!compile) {
    record_compile(recorded, {{named, hash_input(named)}});
    return run_as_written(command, context);
  }

  const Builder builder({Store::Use::copy_out, false, command.launcher}, context);
  const Builder::Result result = builder.obtain(*compile);
  builder.deliver(result, given.output);
  record_compile(recorded, given.source == named
                               ? own_inputs(result.entry.inputs, *compile, op.toolchain)
                               : FileHashes());
  if (given.depfile) {
    Paths read = recorded_files(result.entry.inputs, compile->movable_dirs);
    read.push_back(command.op_file);
    const Option* target = last_of(given.options, Meaning::depfile_form);
    write_depfile(
        given.depfile->file,
        target != nullptr && !target->value.empty() ? target->value : given.output.string(), named,
        read);
  }
  return {};
}

Outcome run_through(const Strings& launcher, const Strings& command, const Context& context) {
  Process process = context.process(launcher);
  append(process.command, command);
  context.log.detail(shell_line(process.command));
  return run(process);
}

Path empty_source_for(const Path& object) {
  Path source = absolute_path(object.string() + ".empty.cpp");
  update_file(source, "");
  return source;
}

void write_depfile(const Path& depfile, const std::string& target, const Path& source, Paths read) {
  for (auto& file : read) file = absolute_path(file);
  sort_unique(read);
  // The Makefile generators expect the source first.
  read.erase(std::remove(read.begin(), read.end(), source), read.end());
  read.insert(read.begin(), source);
  replace_file(depfile, format_depfile(target, read));
}

}  // namespace cudaop::core
