#include "front/view/compilers.hpp"

#include "arch/arch_list.hpp"
#include "check/diagnose.hpp"
#include "command/depfile.hpp"
#include "command/parse_command.hpp"
#include "discover/frameworks.hpp"
#include "front/view/any_folder.hpp"
#include "front/view/edits.hpp"
#include "front/view/journal.hpp"
#include "front/view/settings.hpp"
#include "plan/given.hpp"
#include "select/components.hpp"

namespace cudaop::core {
namespace {

RealFolders real_folders(const Options& options, const View& view) {
  const Path cudart = view.folder / "lib64/libcudart.so";
  RealFolders real{.cudart = real_path(cudart).parent_path()};
  for (const auto& one : options) {
    Path file = one.meaning() == Meaning::input ? one.value : "";
    if (one.meaning() == Meaning::library)
      file = view.folder / "lib64" / ("lib" + one.value + ".so");
    if (one.name() == "--cudart" && one.value == "shared") file = cudart;
    if (lies_in_any(file, {view.folder.parent_path()}) && is_file(file) && is_shared_library(file))
      add_once(real.libraries, real_path(file).parent_path());
  }
  return real;
}

Edits<CommandLine> edits_for(const CommandLine& line, const View& view, Strings& notes,
                             const Context& context) {
  Edits<CommandLine> edits;
  if (!line.has(Meaning::input) || (line.doubt && line.doubt->reason == Reason::unreadable_options))
    return edits;
  if (line.tool == Tool::nvcc) {
    const ViewTargets targets = view_targets(context.environment);
    edits = {drop_views_compiler(view), fit_toolchain(view.toolchain, line.program),
             narrow_targets({parse_arch_list(targets.list).targets, targets.narrows},
                            view.toolchain.cuda->toolkit, notes)};
    if (line.has(Meaning::product) && context.waits_for_jobs) edits.push_back(drop_threads());
  }
  if (!line.has(Meaning::product) && !line.has(Meaning::other_job))
    edits.push_back(fit_run_path(view, real_folders(line.options(), view)));
  return edits;
}

/// Under build isolation, the package is compiled against a torch that was downloaded for the
/// build.
void check_framework(const Options& options, const View& view, const Context& context) {
  const auto& installed = view.toolchain.framework;
  if (!installed || installed->kind != FrameworkKind::torch) return;
  for (const auto& one : options) {
    if (!ends_with(one.value, "/torch/include")) continue;
    const Version used = version_of_torch(Path(one.value).parent_path());
    if (!used.known() || used == installed->version) continue;
    tell(Event::note,
         "warning: this build uses torch " + to_string(used) + ", but torch " +
             to_string(installed->version) +
             " is installed, in which the result may not load; add --no-build-isolation",
         view, context);
  }
}

/// The command that installs into the environment in which a toolkit of wheels lies.
std::string pip_beside(const Toolkit& toolkit) {
  const Path site = toolkit.root.parent_path().parent_path();
  const Path python = (site / "../../../bin/python").lexically_normal();
  if (!is_program(python)) return "pip install";
  return is_folder(site / "pip") ? shell_quote(python.string()) + " -m pip install"
                                 : "uv pip install --python " + shell_quote(python.string());
}

void depend_on_settings(const CommandLine& line, const View& view, const Context& context) {
  const auto step = step_in(line);
  const Compile* compile = std::get_if<Compile>(&step);
  if (compile == nullptr || !compile->depfile || !is_file(compile->depfile->file)) return;
  const Path& file = compile->depfile->file;
  replace_file(file, with_prerequisite(read_file(file).value_or(""),
                                       settings_mark(view, context.environment)));
}

void tell_cause(const Outcome& outcome, Stage stage, const View& view, const Context& context) {
  const Toolkit& toolkit = view.toolchain.cuda->toolkit;
  auto cause = missing_component(outcome.err, toolkit, pip_beside(toolkit));
  if (!cause) cause = diagnose(outcome, stage, Audience::installer);
  if (cause) tell(Event::cause, *cause, view, context);
}

}  // namespace

Outcome serve_view_command(const View& view, const Strings& words, Context context) {
  context.announce = [&](const std::string& text) { tell(Event::note, text, view, context); };
  const Tool tool = words.at(0) == "nvcc" ? Tool::nvcc : Tool::host;
  Strings command = tool == Tool::nvcc          ? view.nvcc
                    : ends_with(words[0], "++") ? view.cxx_compiler
                                                : view.c_compiler;
  command.insert(command.end(), words.begin() + 1, words.end());
  CommandLine line = parse_command_line(tool, command, context.environment, read_options_from_disk);
  Strings notes;
  line = edited(line, edits_for(line, view, notes, context), context.log);
  for (const auto& note : notes) tell(Event::note, note, view, context);
  check_framework(line.options(), view, context);

  const Done done = stand_in_for_any_folder(line, context);
  const bool compiles = line.has(Meaning::product);
  if (!done.outcome.ok()) {
    tell_cause(done.outcome, compiles ? Stage::compile : Stage::link, view, context);
  } else if (compiles) {
    if (tool == Tool::nvcc) depend_on_settings(line, view, context);
    tell(done.built() ? Event::compiled : Event::hit, words[0], view, context);
  }
  return done.outcome;
}

}  // namespace cudaop::core
