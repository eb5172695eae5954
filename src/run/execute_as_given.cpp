#include "run/execute_as_given.hpp"

#include "base/files.hpp"
#include "command/depfile.hpp"
#include "command/render.hpp"
#include "run/run_compiler.hpp"

namespace cudaop::core {
namespace {

/// Has the preprocessor list every header into `depfile`, in a run of its own. A depfile that the
/// build did not ask for would change the order of nvcc's passes, and so of its messages.
bool list_separately(const Compile& compile, const Path& depfile, const Context& context) {
  const Spelling& spelling = *compile.spelling;
  if (spelling.places_output_in_texts) return false;
  Strings command = {spelling.command[0]};
  append(command, spelling.arguments);
  append(command, {"-M", "-MF", depfile.string(), "-w"});
  if (compile.product.is(Tool::nvcc, "-dc")) command.emplace_back("-rdc=true");
  Process process = context.process(command);
  process.environment.variables["TMPDIR"] = depfile.parent_path().string();
  return run(process).ok();
}

std::string why_files_are_untracked(const Compile& compile) {
  for (const auto& file : named_files(compile.options).possible) {
    if (is_file(file))
      return "an option names " + quote(file.string()) + ", which it may read or write";
  }
  return {};
}

}  // namespace

Executed execute_as_given(const Compile& compile, const Strings& launcher, const Cache* cache,
                          const Context& context) {
  const TemporaryFolder scratch(context.temporary_folder);
  const bool list_inputs = cache != nullptr;
  const bool lists_all = compile.depfile && compile.depfile->system_headers;
  const bool ask_for_list = list_inputs && !compile.depfile && compile.tool == Tool::host;
  const Path depfile = lists_all ? compile.depfile->file : scratch.path() / "depfile";

  Process process = context.process(launcher);
  append(process.command, render(compile));
  if (ask_for_list) append(process.command, {"-MD", "-MF", depfile.string()});
  process.in_our_place = true;
  Executed executed = run_compiler(
      compile, {process, !launcher.empty(), scratch.path(), cache, compile.source, list_inputs},
      context);
  if (!executed.outcome.ok() || !list_inputs) return executed;

  Paths& files = executed.read.files;
  if (files.empty() && (lists_all || ask_for_list || list_separately(compile, depfile, context))) {
    const std::string listed = read_file(depfile).value_or("");
    files = compile.tool == Tool::nvcc ? parse_nvcc_depfile(listed) : parse_depfile(listed);
  }
  executed.untrackable =
      files.empty() ? "its headers could not be listed" : why_files_are_untracked(compile);
  files.push_back(compile.source);
  append(files, named_files(compile.options).read);
  return executed;
}

}  // namespace cudaop::core
