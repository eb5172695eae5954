#include "run/read_files.hpp"

#include "base/error.hpp"
#include "command/depfile.hpp"
#include "command/render.hpp"

namespace cudaop::core {
namespace {

/// With -flto the assembler's options would be stored in the object, and act only in the link.
/// With -save-temps it would list the compiler's own output.
bool assembler_can_list(const Compile& compile) {
  return compile.helpers.lists_inputs && compile.product.spec->ending == ".o" &&
         std::ranges::none_of(compile.options, [](const Option& one) {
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

bool lists_all_headers(const Compile& compile) {
  return compile.depfile && compile.depfile->system_headers;
}

bool can_add_depfile(const Compile& compile) {
  return !compile.depfile && compile.tool == Tool::host;
}

/// Has the preprocessor list every header into `depfile`, in a run of its own.
bool list_separately(const Compile& compile, const Path& depfile, const Context& context) {
  const Spelling& spelling = *compile.spelling;
  if (spelling.places_output_in_texts) return false;
  Strings command = {spelling.command[0]};
  append(command, spelling.arguments);
  append(command, {"-M", "-MF", depfile.string(), "-w"});
  if (compile.product.is(Tool::nvcc, "-dc")) command.emplace_back("-rdc=true");
  Process process = context.process(command);
  process.environment.variables["TMPDIR"] = depfile.parent_path().string();
  return context.run(process).ok();
}

}  // namespace

Strings listing_options(const Compile& compile, const Execution& how) {
  Strings words;
  if (can_add_depfile(compile)) words = {"-MD", "-MF", (how.scratch / "depfile").string()};
  // A launcher would take the option into its key.
  if (how.launcher.empty() && assembler_can_list(compile)) {
    const std::string list = (how.scratch / "embedded").string();
    append(words, render(compile.tool, {option(Tool::host, "-Wa,", "--MD=" + list)}));
  }
  return words;
}

void find_read_files(Executed& executed, const Compile& compile, const Path& scratch,
                     const Context& context) {
  executed.read.embedded = embedded_files(scratch / "embedded", compile);
  Paths& files = executed.read.files;
  if (!files.empty()) return;  // The split passes have shown them.
  const Path depfile = lists_all_headers(compile) ? compile.depfile->file : scratch / "depfile";
  if (lists_all_headers(compile) || can_add_depfile(compile) ||
      list_separately(compile, depfile, context))
    files = parse_depfile_of(compile.tool, read_file(depfile).value_or(""));
  if (!files.empty()) return;
  executed.doubt = {Reason::unlisted_headers};
  if (compile.spelling) return;
  throw Error(Failure::compile,
              name_of(compile.compiler) + " did not list the headers of " + name_of(compile.source),
              "remove any -E or -M option from its options");
}

Paths existing_named_files(const Options& options) {
  NamedFiles named = named_files(options);
  std::ranges::copy_if(named.possible, std::back_inserter(named.read), is_file);
  return named.read;
}

void add_named_files(Executed& executed, const Options& options, const Stamps& before) {
  for (const auto& named : stamps_of(existing_named_files(options))) {
    if (has(before, named)) {
      executed.read.files.push_back(named.first);
    } else {
      executed.doubt = {Reason::option_writes_file, quote(named.first.string())};
    }
  }
  if (const Option* one = first_with(options, effect::uncacheable))
    executed.doubt = {Reason::untracked_option, std::string(one->name())};
}

}  // namespace cudaop::core
