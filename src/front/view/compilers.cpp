#include "front/view/compilers.hpp"

#include <mutex>

#include "arch/arch_list.hpp"
#include "base/error.hpp"
#include "check/diagnose.hpp"
#include "command/parse_command.hpp"
#include "discover/frameworks.hpp"
#include "front/depfiles.hpp"
#include "front/view/any_folder.hpp"
#include "front/view/choices.hpp"
#include "front/view/edits.hpp"
#include "front/view/journal.hpp"
#include "front/view/mending.hpp"
#include "op/watched_folders.hpp"
#include "plan/given.hpp"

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

/// The list that the CMake folder around this command has cached by itself at its first configure:
/// from the --arch of that time, or else from nvcc's default or CUDAARCHS.
std::string list_cached_by_cmake(const ViewTargets& now) {
  const auto around = cmake_folder_around();
  if (!around) return {};

  const Path& folder = *around;
  const Path first = folder / "CMakeFiles/cudaop-first-architectures";
  if (const auto known = read_file(first)) return *known;
  // An entry that the user gave with -D has no such description.
  const std::string entry = "//CUDA architectures\nCMAKE_CUDA_ARCHITECTURES:STRING=";
  const std::string cache = read_file(folder / "CMakeCache.txt").value_or("");
  std::string list = now.narrows ? now.list : std::string(line_after(cache, entry).value_or(""));
  trouble_with([&] { replace_file(first, list); });
  return list;
}

/// The lists that a build may hold in place of the ordered one.
std::vector<Targets> stand_ins(const ViewTargets& now, const Environment& environment) {
  std::vector<Targets> lists;
  for (const auto& text :
       {environment.get("TORCH_CUDA_ARCH_LIST").value_or(""), list_cached_by_cmake(now)})
    trouble_with([&] { lists.push_back(parse_arch_list(text).targets); });
  return lists;
}

/// A configured build goes on calling the compilers of the view that it first saw.
void check_is_current(const View& view, const Context& context) {
  if (context.outer_view.empty() || context.outer_view == view.folder) return;
  const Toolkit chosen = read_view(context.outer_view).toolchain.cuda->toolkit;
  const Toolkit& own = view.toolchain.cuda->toolkit;
  if (chosen.nvcc->path == own.nvcc->path) return;
  throw Error(Failure::toolchain,
              "this build was configured for the toolkit at " + own.root.string() +
                  ", but the choice is now " + chosen.root.string(),
              "remove its build folder, or run `cmake --fresh` or `meson setup --wipe`");
}

Edits<CommandLine> edits_for(const CommandLine& line, const View& view, Strings& notes,
                             const Context& context) {
  Edits<CommandLine> edits;
  if (!line.has(Meaning::input) || (line.doubt && line.doubt->reason == Reason::unreadable_options))
    return edits;
  if (line.tool == Tool::nvcc) {
    const ViewTargets targets = view_targets(context.environment);
    const TargetPolicy policy{parse_arch_list(targets.list).targets, targets.narrows};
    edits = {drop_views_compiler(view), fit_toolchain(view.toolchain, line.program)};
    const auto lists = stand_ins(targets, context.environment);
    if (policy.narrows)
      append(edits, {replace_stand_ins(lists, policy.targets),
                     list_ordered_gpus(policy.targets, own_prefix() / "include")});
    edits.push_back(narrow_targets(policy, view.toolchain.cuda->toolkit, notes));
    if (line.has(Meaning::product) && context.waits_for_jobs) edits.push_back(drop_threads());
  }
  if (context.environment.flag(for_others_variable)) edits.push_back(drop_native_processor(notes));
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

Paths outputs_of(const CommandLine& line) {
  const Options options = line.options();
  if (const Option* named = last_of(options, Meaning::output)) return {named->value};
  const Option* product = last_of(options, Meaning::product);
  if (product == nullptr) return {link_in(line).output};
  Path folder;
  for (const auto& one : options) {
    if (one.is(Tool::nvcc, "-odir")) folder = one.value;
  }
  Paths outputs;
  for (const auto& source : values_of(options, Meaning::input))
    outputs.push_back(folder / (Path(source).stem().string() + std::string(product->spec->ending)));
  return outputs;
}

/// CMake, Meson and Autoconf try what the compiler can do. That is no part of the build, and may be
/// meant to fail.
bool checks_the_compiler(const CommandLine& line, const Context& context) {
  const std::string places =
      context.working_folder.string() + " " + join(values_of(line.options(), Meaning::input), " ");
  return contains(context.working_folder.string(), "/CMakeFiles/") ||
         contains(places, "/meson-private/") || contains(places, "conftest.");
}

Done do_step(const CommandLine& line, const Compile* compile, const View& view,
             const Context& context) {
  if (compile == nullptr) return stand_in_for_any_folder(line, view, {}, context);
  const std::string name = name_of(compile->source);
  tell(Event::arrived, name, view, context);
  // The first of its tools is run once the budget has room for it.
  std::once_flag once;
  Context watched = context;
  watched.run = [&](const Process& process) {
    std::call_once(once, [&] { tell(Event::started, name, view, context); });
    return context.run(process);
  };
  Done done = compile_with_mends(line, compile->source, view, watched);
  tell(Event::ended, name, view, context);
  if (!done.outcome.ok())
    tell(Event::ended_badly, absolute_path(compile->source).string(), view, context);
  return done;
}

Path cuda_source_of(const CommandLine& line) {
  if (line.tool != Tool::nvcc) return {};
  for (const auto& input : values_of(line.options(), Meaning::input)) {
    if (line.has(Meaning::product) || language_of(input) == Language::cuda) return input;
  }
  return {};
}

}  // namespace

Outcome serve_view_command(const View& view, const Strings& words, Context context) {
  context.announce = [&](const std::string& text) { tell(Event::note, text, view, context); };
  check_is_current(view, context);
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
  const bool is_check = checks_the_compiler(line, context);
  // nvcc sets this for the programs that it runs, and an nvcc of CudaOp's runs outside the view.
  if (context.environment.get("_NVVM_BRANCH_") && !context.outer_view.empty() && !is_check)
    count_in_journal(Event::bypassed, line, context);

  const bool compiles = line.has(Meaning::product);
  const Made how = !compiles            ? Made::by_link
                   : tool == Tool::nvcc ? Made::by_nvcc
                                        : Made::by_host_compiler;
  const auto note_outputs = [&] {
    const Path source = is_check ? Path() : cuda_source_of(line);
    for (const auto& output : outputs_of(line))
      note_output(output, how, view, context.environment, source);
  };
  const auto step = step_in(line);
  // A command that is no step replaces this process.
  if (std::holds_alternative<Verdict>(step) && (compiles || line.has(Meaning::output))) {
    note_outputs();
    if (compiles && !is_check) count_in_journal(Event::compiled, line, context);
  }

  const Done done = do_step(line, is_check ? nullptr : std::get_if<Compile>(&step), view, context);
  if (!done.outcome.ok()) {
    const auto cause = diagnose(done.outcome, compiles ? Stage::compile : Stage::link,
                                Audience::installer, &view.toolchain.cuda->toolkit);
    if (cause) tell(Event::cause, *cause, view, context);
    count_in_journal(Event::failed, line, context);
    return done.outcome;
  }
  note_outputs();
  follow_fast_compile(line, context);
  if (how == Made::by_nvcc && has_shell_with_other_choice(view, context.environment))
    keep_out_of_date(line);
  if (compiles || tool == Tool::nvcc)
    count_in_journal(!compiles || is_check ? Event::uncounted
                     : done.built()        ? Event::compiled
                                           : Event::hit,
                     line, context);
  return done.outcome;
}

}  // namespace cudaop::core
