
#include "base/files.hpp"
#include "front/view/environment.hpp"
#include "front/view/journal.hpp"

namespace cudaop::core {
namespace {

bool has_word(const Strings& command, const Strings& starts) {
  return std::ranges::any_of(command, [&](const std::string& word) {
    return std::ranges::any_of(
        starts, [&](const std::string& start) { return starts_with(name_of(word), start); });
  });
}

bool installs_packages(const Strings& command) {
  return has_word(command, {"pip", "uv", "setup.py"}) &&
         has_word(command, {"install", "wheel", "sync", "add", "build", "develop", "bdist_wheel"});
}

/// Whether the command is one of pip's or uv's that builds in an environment of its own.
bool builds_in_isolation(const Strings& command, const Environment& environment) {
  return installs_packages(command) && !has_word(command, {"--no-build-isolation", "setup.py"}) &&
         !environment.get("PIP_NO_BUILD_ISOLATION") && !environment.flag("UV_NO_BUILD_ISOLATION");
}

void summarise(const Toolchain& toolchain, const Journal& journal, const Log& log) {
  for (const auto& note : journal.notes) log.note(note);
  log.note(describe_in_one_line(toolchain));
  log.note(journal.counts());
}

}  // namespace

std::string describe_in_one_line(const Toolchain& toolchain) {
  const Toolkit& toolkit = toolchain.cuda->toolkit;
  return "CUDA " + major_minor(toolkit.version) + " at " + toolkit.root.string() + ", " +
         describe(toolchain.host) +
         (toolchain.framework ? ", for " + describe(*toolchain.framework) : "");
}

Outcome run_in_view(const ToolchainOptions& options, const Strings& command,
                    const Context& context) {
  const BuildEnvironment build = prepare_build_environment(options, command, context);
  Process process = context.process(command);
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
  const std::string use_ours =
      "\nfix: give the build $CUDA_HOME/bin/nvcc, as in: cudaop run -- make NVCC=nvcc";
  if (journal.bypassed)
    context.log.warning(
        "the build calls an nvcc by a fixed path, so that CudaOp cannot choose its toolkit or "
        "targets" +
        use_ours);
  if (outcome.ok() && journal.compiled + journal.hits > 0 && !journal.with_cuda &&
      !journal.bypassed)
    context.log.warning(
        "none of them was CUDA; some packages leave their kernels out where no GPU is visible");
  if (outcome.ok() && journal.compiled + journal.hits == 0 && installs_packages(command))
    context.log.note(
        "if that was meant to compile, an earlier build or a prebuilt wheel was used instead, "
        "with its own architectures and headers\nfix: remove the package's build folder, and add "
        "--no-cache-dir --force-reinstall --no-deps");
  if (outcome.ok()) return outcome;
  if (!journal.cause.empty()) {
    context.log.note("cause: " + journal.cause);
  } else if (toolchain.framework && journal.compiled + journal.hits == 0 &&
             builds_in_isolation(command, context.environment)) {
    context.log.note("the build was isolated, so it could not see your " +
                     describe(*toolchain.framework) + "\nfix: add --no-build-isolation");
  } else if (!journal.with_cuda && !journal.bypassed) {
    context.log.note(
        "no command came to CudaOp's nvcc; if it was nvcc that failed, the build calls one by a "
        "fixed path" +
        use_ours);
  }
  return outcome;
}

}  // namespace cudaop::core
