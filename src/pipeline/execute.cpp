#include "pipeline/execute.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/log.hpp"
#include "check/diagnose.hpp"
#include "check/link_check.hpp"
#include "command/depfile.hpp"
#include "command/nvcc_text.hpp"
#include "run/jobs.hpp"
#include "run/launcher.hpp"
#include "run/nvcc_split.hpp"
#include "run/nvrtc_compile.hpp"

namespace cudaop::core {
namespace {

/// Files that options name, such as a version script, which no tool lists as read.
Paths files_in_options(const Step& step) {
  Paths files;
  for (const auto* options : {&step.command, &step.trailing}) {
    for (const auto& option : *options) {
      if (&option == step.command.data() || starts_with(option, "-D") ||
          starts_with(option, "-I") ||
          (&option > step.command.data() && options == &step.command &&
           (&option)[-1] == "-ccbin")) {
        continue;
      }
      if (contains(option, "-soname") || contains(option, "-Map")) continue;
      for (const auto& piece : split(option, ",=@")) {
        if (piece[0] != '-' && contains(piece, ".") && is_file(piece)) add_once(files, piece);
      }
    }
  }
  return files;
}

/// The same wherever the source lies, and different for any two sources of one library.
std::string seed_of(const Step& step) {
  if (step.kind != Step::Kind::cuda_compile) return {};
  Strings parts = {hash_file(step.inputs[0]).value_or("")};
  for (const auto& word : step.command) {
    if (starts_with(word, "-D")) parts.push_back(word);
  }
  return hash_list(parts);
}

/// Gives nvcc inputs that it can name: a source through a file that includes it, objects as copies.
void make_inputs_plain(Step& step, const Path& scratch) {
  for (std::size_t i = 0; i < step.inputs.size(); ++i) {
    Path& input = step.inputs[i];
    if (step.kind == Step::Kind::cuda_compile &&
        !(nvcc_takes_source(input) && nvcc_takes_source(real_path(input)))) {
      write_file(scratch / "source.cu", "#include \"" + input.string() + "\"\n");
      input = scratch / "source.cu";
    } else if (step.kind == Step::Kind::device_link && !is_plain_path(input)) {
      const Path copy = scratch / (std::to_string(i) + ".o");
      copy_into_place(input, copy);
      input = copy;
    }
  }
}

}  // namespace

void report_failure(const Outcome& outcome, const std::string& program, const std::string& label) {
  log::relay(outcome.out + outcome.err);
  const auto cause = diagnose(outcome);
  throw Error(Failure::compile, "cannot build " + label + ": " + name_of(program) + " " +
                                    outcome.ending() + (cause ? "\ncause: " + *cause : ""));
}

Executed execute(const Step& step, const Strings& launcher, const Path& scratch, const Path& output,
                 const std::string& label) {
  if (step.kind == Step::Kind::kernel) return compile_with_nvrtc(step, output);
  std::optional<TemporaryFolder> elsewhere;
  if (!is_plain_path(scratch)) elsewhere.emplace(system_temporary_folder());
  const Path& folder = elsewhere ? elsewhere->path() : scratch;
  const Path written =
      folder / ("made-" + std::string(step.kind == Step::Kind::link ? "library" : "object.o"));
  const Path depfile = folder / "depfile";

  Step plain = step;
  make_inputs_plain(plain, folder);
  const Paths named = files_in_options(step);
  Process process;
  const auto shared =
      plain.inputs == step.inputs ? shared_compile(step, launcher, named) : std::nullopt;
  if (shared) std::tie(plain, process.folder) = std::tie(shared->step, shared->folder);
  if (step.compiles()) process.command = launcher;
  append(process.command, command_line(plain, written, depfile, seed_of(step)));
  // The names of nvcc's temporary files end up in the object, and this takes the process id out of
  // them. sccache places those files itself.
  const bool plain_nvcc = step.kind == Step::Kind::cuda_compile && launcher.empty();
  if (plain_nvcc || step.kind == Step::Kind::device_link)
    process.command.emplace_back("--objdir-as-tempdir");
  process.environment = {{"NVCC_PREPEND_FLAGS", std::nullopt},
                         {"NVCC_APPEND_FLAGS", std::nullopt},
                         {"NVCC_CCBIN", std::nullopt}};
  // A launcher may start a server, which would keep the folder's name after the folder is gone.
  process.environment["TMPDIR"] =
      (process.command[0] == step.command[0] ? folder : system_temporary_folder()).string();
  log::detail(shell_line(process.command));

  // A step that finds no slot runs all the same, since the build tool has counted it.
  const std::size_t jobs = job_limit(bytes_to_compile(step), Environment::current());
  const JobSlot slot(jobs);
  Outcome outcome = plain_nvcc && slot ? run_nvcc(process, jobs) : run(process);

  Executed executed;
  if (step.kind == Step::Kind::link) {
    executed.read = parse_link_trace(std::exchange(outcome.out, {}));
    if (outcome.ok()) check_undefined_symbols(written, process.command, outcome);
  }
  if (!outcome.ok()) report_failure(outcome, process.command[0], label);
  if (step.compiles()) {
    const auto text = read_file(depfile);
    if (!text)
      throw Error(Failure::compile,
                  name_of(step.command[0]) + " did not list the headers of " + label,
                  "remove any -M option from its options");
    executed.read =
        step.kind == Step::Kind::cuda_compile ? parse_nvcc_depfile(*text) : parse_depfile(*text);
    if (shared) executed.read = shared->whole_paths(executed.read, step);
    executed.read.push_back(step.inputs[0]);
  }
  append(executed.read, named);
  const auto is_own = [&](const Path& file) {
    return is_within(file.string(), folder.string()) ||
           (!step.compiles() && has(step.inputs, file));
  };
  executed.read.erase(std::remove_if(executed.read.begin(), executed.read.end(), is_own),
                      executed.read.end());
  executed.log = outcome.out + outcome.err;
  if (is_file(written) && ::rename(written.c_str(), output.c_str()) != 0)
    copy_into_place(written, output);
  return executed;
}

}  // namespace cudaop::core
