#include "run/run_compiler.hpp"

#include "command/depfile.hpp"
#include "command/render.hpp"
#include "run/jobs.hpp"
#include "run/nvcc_split.hpp"

namespace cudaop::core {
namespace {

/// With -flto the assembler's options would be stored in the object, and act only in the link.
/// With -save-temps it would list the compiler's own output.
bool assembler_can_list(const Compile& compile) {
  return compile.helpers.lists_inputs && compile.product.spec->ending == ".o" &&
         std::none_of(compile.options.begin(), compile.options.end(), [](const Option& one) {
           return one.is(Tool::host, "-flto") || one.is(Tool::host, "-save-temps") ||
                  one.is(Tool::host, "-Xassembler") ||
                  (one.is(Tool::host, "-Wa,") && contains(one.value, "MD"));
         });
}

/// The list also names the assembler's own input, and the source of its .file directive.
std::optional<Paths> embedded_files(const Path& list, const Compile& compile) {
  const auto text = read_file(list);
  if (!text) return std::nullopt;
  Paths files;
  for (const auto& file : parse_depfile(*text)) {
    const bool temporary =
        !is_file(file) && (file.extension() == ".s" || contains(name_of(file), ".cudafe1."));
    if (!temporary && file != compile.source.filename()) files.push_back(file);
  }
  return files;
}

}  // namespace

Executed run_compiler(const Compile& compile, CompilerRun how, const Context& context) {
  const Path list = how.scratch / "embedded";
  // A launcher would take the option into its key.
  if (how.ask_assembler && !how.has_launcher && assembler_can_list(compile))
    append(how.process.command,
           render(compile.tool, {option(Tool::host, "-Wa,", "--MD=" + list.string())}));

  CostHistory history(how.source, how.cache);
  auto executed = how.has_launcher
                      ? std::nullopt
                      : run_split(compile, how.process, how.scratch, history, how.cache, context);
  if (!executed) {
    // MAX_JOBS with a launcher may be meant for other machines.
    const bool elsewhere = how.has_launcher && context.environment.get("MAX_JOBS");
    const Job job{name_of(how.source), how.has_launcher ? "launcher" : "compiler",
                  elsewhere ? small_job_bytes : bytes_to_compile(compile)};
    auto [outcome, cost] = run_job(std::move(how.process), job, history, context);
    executed = Executed{std::move(outcome), cost};
  }
  executed->read.embedded = embedded_files(list, compile);
  return std::move(*executed);
}

}  // namespace cudaop::core
