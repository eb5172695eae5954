#include "pipeline/view_command.hpp"

#include "arch/arch_list.hpp"
#include "base/error.hpp"
#include "check/diagnose.hpp"
#include "command/depfile.hpp"
#include "command/parse_command.hpp"
#include "command/render.hpp"
#include "discover/frameworks.hpp"
#include "pipeline/any_folder.hpp"
#include "pipeline/journal.hpp"
#include "pipeline/view_settings.hpp"
#include "plan/nvcc.hpp"
#include "select/components.hpp"
#include "select/given_targets.hpp"

namespace cudaop::core {
namespace {

using Arguments = std::vector<Argument>;

Options options_of(const Arguments& arguments) { return ParsedOptions{arguments}.options(); }

/// Removes the arguments that are one option each, for which the test holds.
template <typename Test>
void remove_arguments(Arguments& arguments, const Test& test) {
  const auto goes = [&](const Argument& one) {
    return one.options.size() == 1 && one.words[0] != "--options-file" && test(one.options[0]);
  };
  arguments.erase(std::remove_if(arguments.begin(), arguments.end(), goes), arguments.end());
}

void add_options(Arguments& arguments, Tool tool, const Options& options) {
  for (const auto& one : options) arguments.push_back({render(tool, {one}), {one}});
}

void open_options_files(Arguments& arguments) {
  Arguments opened;
  for (const auto& one : arguments) {
    if (starts_with(one.words[0], "--options-file") || starts_with(one.words[0], "-optf")) {
      add_options(opened, Tool::nvcc, one.options);
    } else {
      opened.push_back(one);
    }
  }
  arguments = std::move(opened);
}

/// Entries that stay keep their own words.
void fit_targets(Arguments& arguments, const View& view, const Context& context) {
  Options code = options_of(arguments);
  // Such a file holds one target, and the build has chosen it for a use of its own.
  if (has_option(code, Tool::nvcc, "-cubin")) return;
  const bool one_target =
      has_option(code, Tool::nvcc, "-ptx") || has_option(code, Tool::nvcc, "-optix-ir");
  const auto [listed, ordered] = view_targets(context.environment);
  const TargetPolicy policy{parse_arch_list(listed).targets, ordered && !one_target};
  code = take_options(code, Meaning::gpu_code);
  const Targets given = targets_named(code);
  // nvcc's default and its words "all" and "native" are what it can make.
  if (given.empty() && (!policy.narrows || policy.targets.empty())) return;
  Strings notes;
  Targets targets = fit_given_targets(given, policy, view.toolchain.cuda->toolkit, notes);
  if (one_target && targets.size() > 1) return;
  for (const auto& note : notes) tell(Event::note, note, view, context);
  if (targets == given || targets.empty()) return;

  open_options_files(arguments);
  remove_arguments(arguments, [&](const Option& one) {
    if (one.meaning() != Meaning::gpu_code) return false;
    const Targets own = targets_named({one});
    return one.name() != "-gencode" ||
           !std::includes(targets.begin(), targets.end(), own.begin(), own.end());
  });
  for (const Target kept : targets_named(options_of(arguments)))
    targets.erase(std::remove(targets.begin(), targets.end(), kept), targets.end());
  Options added = target_options(targets);
  if (asks_for_device_lto(code) && last_of(options_of(arguments), Meaning::product) != nullptr)
    ask_for_lto_code(added);
  add_options(arguments, Tool::nvcc, added);
}

void fit_nvcc_command(Arguments& arguments, bool compiles, const View& view,
                      const Context& context) {
  remove_arguments(arguments, [&](const Option& one) {
    // The passes get their cores from the job budget instead.
    return (compiles && context.waits_for_jobs && one.is(Tool::nvcc, "--threads")) ||
           (one.meaning() == Meaning::host_compiler && is_within(one.value, view.folder.string()));
  });
  if (last_of(options_of(arguments), Meaning::host_compiler) == nullptr) {
    Options none;
    Arguments first;
    add_options(first, Tool::nvcc, host_compiler_options(view.toolchain, none));
    arguments.insert(arguments.begin(), first.begin(), first.end());
  }
  fit_targets(arguments, view, context);
}

/// The real folders of the shared libraries that a link takes from a view.
Paths folders_behind(const Options& options, const View& view) {
  Paths folders;
  for (const auto& one : options) {
    const Path file = one.meaning() == Meaning::library
                          ? view.folder / "lib64" / ("lib" + one.value + ".so")
                      : one.name() == "--cudart" && one.value == "shared"
                          ? view.folder / "lib64/libcudart.so"
                          : Path(one.meaning() == Meaning::input ? one.value : "");
    if (is_within(file.string(), view.folder.parent_path().string()) && is_file(file) &&
        contains(name_of(file), ".so"))
      add_once(folders, real_path(file).parent_path());
  }
  return folders;
}

/// What is built must not need the view, and must find libraries that lie where no loader looks.
void fit_run_path(Arguments& arguments, Tool tool, const View& view) {
  const std::string views = view.folder.parent_path().string();
  const Options options = options_of(arguments);
  // torch has loaded the toolkit's libraries before any extension.
  bool wanted = !has(values_of(options, Meaning::library), "c10") &&
                view.toolchain.cuda->toolkit.layout != Layout::installer &&
                view.toolchain.cuda->toolkit.layout != Layout::distribution;
  for (auto& [words, own] : arguments) {
    const Options before = own;
    for (auto& one : own) {
      if (!one.is(Tool::linker, "-rpath") || !contains(one.value, views)) continue;
      Strings kept;
      for (const auto& folder : split(one.value, ":")) {
        add_once(kept, is_within(folder, views)
                           ? real_path(view.folder / "lib64/libcudart.so").parent_path().string()
                           : folder);
      }
      one.value = join(kept, ":");
      wanted = true;
    }
    if (own != before) words = render(tool, own);
  }
  for (const auto& folder : wanted ? folders_behind(options, view) : Paths())
    add_options(arguments, tool, {option(Tool::linker, "-rpath", folder.string())});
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

void depend_on_settings(const Strings& command, const View& view, const Context& context) {
  const auto compile =
      parse_command(Tool::nvcc, command, context.environment, read_options_from_disk).compile;
  if (!compile || !compile->depfile || !is_file(compile->depfile->file)) return;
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
  const Strings given(words.begin() + 1, words.end());
  ParsedOptions parsed = parse_options(tool, given, Values::nvcc_lists, read_options_from_disk);
  const Options options = parsed.options();
  const bool has_input = last_of(options, Meaning::input) != nullptr && parsed.failure.empty();
  const bool compiles = last_of(options, Meaning::product) != nullptr;
  const bool links = has_input && !compiles && last_of(options, Meaning::other_job) == nullptr;
  const Arguments before = parsed.arguments;
  if (has_input && tool == Tool::nvcc) fit_nvcc_command(parsed.arguments, compiles, view, context);
  if (links) fit_run_path(parsed.arguments, tool, view);
  check_framework(options, view, context);

  Strings fitted;
  for (const auto& argument : parsed.arguments) append(fitted, argument.words);
  // The words of a response file may be too many for a command line.
  append(command, options_of(before) == parsed.options() ? given : fitted);
  Served served;
  if (links) {
    Process process = context.process(command);
    process.in_our_place = true;
    served.outcome = run(process);
  }
  if (served.outcome.end == Outcome::End::not_started)
    served = serve_in_any_folder(tool, command, context);
  if (!served.outcome.ok()) {
    tell_cause(served.outcome, links ? Stage::link : Stage::compile, view, context);
  } else if (compiles) {
    if (tool == Tool::nvcc) depend_on_settings(command, view, context);
    tell(served.from_cache ? Event::hit : Event::compiled, words[0], view, context);
  }
  return served.outcome;
}

}  // namespace cudaop::core
