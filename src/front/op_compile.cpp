#include "front/op_compile.hpp"

#include "base/error.hpp"
#include "check/diagnose.hpp"
#include "command/nvcc_text.hpp"
#include "command/parse_command.hpp"
#include "discover/command_tools.hpp"
#include "discover/host_compilers.hpp"
#include "engine/engine.hpp"
#include "front/depfiles.hpp"
#include "front/recorded_op.hpp"
#include "front/view/journal.hpp"
#include "op/fast_compile.hpp"
#include "op/hopper.hpp"
#include "op/plan_op.hpp"
#include "op/trim_edit.hpp"
#include "op/watched_folders.hpp"
#include "plan/given.hpp"
#include "select/architectures.hpp"

namespace cudaop::core {
namespace {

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

/// Whether nvcc's variables add other options now than when the project was configured.
bool variables_have_changed(const Cuda& cuda, const Environment& environment) {
  const auto has_changed = [&](const std::string& variable, const Strings& configured) {
    Options now = added_by(variable, configured, environment);
    // The configured options are without it.
    take_options(now, Meaning::host_compiler);
    return now != options_in(Tool::nvcc, configured);
  };
  return has_changed("NVCC_PREPEND_FLAGS", cuda.prepend) ||
         has_changed("NVCC_APPEND_FLAGS", cuda.append);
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

/// The engine takes nvcc's variables away from a planned compile.
Edit<Compile> take_in_variables(const ConfiguredOp& op, const Environment& environment) {
  const Cuda& cuda = *op.toolchain.cuda;
  Options first = added_by("NVCC_PREPEND_FLAGS", cuda.prepend, environment);
  const Options last = added_by("NVCC_APPEND_FLAGS", cuda.append, environment);
  // To nvcc a prepended -ccbin is a default, and an appended one overrides everything.
  take_options(first, Meaning::host_compiler);
  return {"take in nvcc's variables", "their options must count for the op's targets",
          [=, &op](Compile& compile) {
            if (last_of(last, Meaning::host_compiler) != nullptr)
              take_options(compile.options, Meaning::host_compiler);
            prepend(compile.options, first);
            append(compile.options, last);
            yield_targets(compile.options, op);
          }};
}

/// Meson gives an op the standard of its project.
Edit<Compile> standard_for_own_headers(const Path& source) {
  return {"raise the standard", "CudaOp's headers need C++17",
          [includes_ours = contains(read_file(source).value_or(""), "<cudaop/")](Compile& compile) {
            for (auto& one : compile.options) {
              if (includes_ours && one.meaning() == Meaning::standard &&
                  contains(one.value, "++") && standard_named(one.value).value_or(17) < 17)
                one.value = one.value.substr(0, one.value.find("++")) + "++17";
            }
          }};
}

Compile plan_for_nvcc(Compile compile, const ConfiguredOp& op, const Context& context) {
  compile = edited(compile, {take_in_variables(op, context.environment)}, context.log);
  Strings warnings;
  // Only the device link brings the private symbols of two sources together.
  const std::string namesakes =
      asks_for_relocatable_code(compile.options) ? compile.output.string() : "";
  const Unit unit{.path = compile.source,
                  .targets = own_targets(compile.source, compile.options, op, warnings),
                  .seed = hash_input(compile.source) + namesakes,
                  .lasting_output = absolute_path(compile.output)};
  Edits<Compile> edits = edits_for_cuda_source(op, unit, warnings);
  edits.push_back(build_for_hopper(compile, unit, *op.toolchain.cuda, context.log));
  edits.push_back(fast_compile(op.toolchain.cuda->toolkit.version, context));
  edits.push_back(trim_torchs_headers(op.toolchain, context.environment));
  compile = edited(compile, edits, context.log);
  for (const auto& warning : warnings) context.log.warning(warning);
  identify_surroundings(compile, op.toolchain.host.path, Search(context));
  return compile;
}

/// Returns why the compile must run as it was written, if so.
std::optional<Verdict> plan_for_host(Compile& compile, Toolchain toolchain,
                                     const Context& context) {
  const Search search(context);
  if (compile.tool == Tool::host) {
    // The project's compiler need not be the one that nvcc uses.
    Request request;
    request.compiler_orders = {{"the project's compiler", compile.compiler.string()}};
    const auto compiler = named_compilers(request, search).front();
    if (!compiler.failure.empty())
      return Verdict{Reason::unknown_compiler, compile.compiler.string()};
    // A build system's precompiled header comes with this warning, which Meson gives to every
    // source.
    if (has(compile.options, option(Tool::host, "-W", "invalid-pch")) &&
        last_of(compile.options, Meaning::forced_include) != nullptr)
      return Verdict{Reason::precompiled_header, "its forced include"};
    toolchain.host = compiler.thing;
  }
  Edits<Compile> edits = edits_for_host_source(toolchain);
  edits.push_back(trim_torchs_headers(toolchain, context.environment));
  compile = edited(compile, edits, context.log);
  identify_surroundings(compile, toolchain.host.path, search);
  return std::nullopt;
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

/// For a source that is left out, since the build system expects its object all the same.
Path empty_source_for(const Path& object) {
  Path source = absolute_path(object.string() + ".empty.cpp");
  update_file(source, "");
  return source;
}

/// The compile in the terms of a planned one: with whole paths, and -c as its product.
Compile normalised(Compile compile) {
  compile.source = absolute_path(compile.source);
  for (auto& one : compile.options) {
    const bool names_folder = one.meaning() == Meaning::include_dir || one.name() == "-isystem";
    if (names_folder && !compile.doubt) one.value = absolute_path(one.value).string();
  }
  if (compile.product.name() != "-c" && compile.tool == Tool::nvcc)
    compile.options.push_back(
        option(Tool::nvcc, "-rdc", compile.product.name() == "-dc" ? "true" : "false"));
  return compile;
}

}  // namespace

CommandLine parse_op_command(Tool tool, const Strings& words, Environment environment) {
  environment.unset({"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"});
  return parse_command_line(tool, words, environment, read_options_from_disk, Values::text);
}

Outcome compile_for_op(const CommandLine& given, const ConfiguredOp& op, const Path& op_file,
                       const Context& context) {
  const bool with_nvcc = given.tool == Tool::nvcc && op.toolchain.cuda;
  const CommandLine line =
      !with_nvcc ? given
                 : edited(given, {fit_toolchain(op.toolchain, op.toolchain.cuda->nvcc().path)},
                          context.log);
  const Engine engine({.launcher = line.launcher}, context);
  auto step = step_in(line);
  if (const auto* link = std::get_if<Link>(&step)) {
    const bool links = link->why_uncached.reason == Reason::links;
    return links ? engine.run(*link).outcome : run_other_command(render(line), context);
  }
  Compile* written = std::get_if<Compile>(&step);
  if (written == nullptr) return run_other_command(render(line), context);
  if (written->product.spec->ending != ".o")
    written->doubt = {Reason::other_job, std::string(written->product.name())};
  if (written->doubt &&
      has(std::array{Reason::other_job, Reason::other_language}, written->doubt->reason))
    return engine.run(*written).outcome;

  // The record is without the toolchain, since a recipe is made from it.
  const Compile as_given = std::get<Compile>(step_in(given));
  const Compile recorded = normalised(as_given);
  check_encoding(recorded.source);
  Compile compile = normalised(*written);
  const bool left_out = is_left_out(compile, op, context.log);
  if (left_out) compile.source = empty_source_for(compile.output);
  compile = edited(compile, {standard_for_own_headers(compile.source)}, context.log);
  if (with_nvcc) {
    compile = plan_for_nvcc(compile, op, context);
  } else {
    if (compile.tool == Tool::nvcc || left_out) written->doubt.reset();
    if (!written->doubt) written->doubt = plan_for_host(compile, op.toolchain, context);
    if (written->doubt) {
      record_compile(recorded, {{recorded.source, hash_input(recorded.source)}});
      return engine.run(*written).outcome;
    }
  }

  const Done done = engine.run(compile);
  engine.deliver(done, recorded.output);
  // An op's sources do not pass through the compilers of `cudaop run`.
  count_in_journal(done.built() ? Event::compiled : Event::hit, line, context);
  record_compile(recorded,
                 left_out ? FileHashes() : own_inputs(done.entry.inputs, compile, op.toolchain));
  if (recorded.depfile) {
    Paths read = recorded_files(done.entry.inputs, done.roots);
    append(read, folders_to_watch(recorded, recorded_folders(done.entry.inputs, done.roots)));
    read.push_back(op_file);
    write_depfile(as_given, read);
    if (with_nvcc && variables_have_changed(*op.toolchain.cuda, context.environment))
      keep_out_of_date(given);
  }
  return {Outcome::End::exited};
}

Outcome run_other_command(const Strings& command, const Context& context) {
  context.log.detail(shell_line(command));
  Outcome outcome = context.run(context.process(command));
  throw_if_failed(outcome, Stage::compile, command[0], name_of(command.back()));
  return outcome;
}

}  // namespace cudaop::core
