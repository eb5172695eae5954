#include "front/cmake/commands.hpp"

#include "base/hash.hpp"
#include "command/parse_command.hpp"
#include "engine/engine.hpp"
#include "front/depfiles.hpp"
#include "front/op_compile.hpp"
#include "front/recorded_op.hpp"
#include "plan/given.hpp"
#include "plan/usage.hpp"

namespace cudaop::core {
namespace {

constexpr const char* first_of_cmake = "-forward-unknown-to-host-compiler";

/// CMake quotes the folders in this file for a shell, which is not how nvcc reads them.
void expand_include_files(Strings& words) {
  for (std::size_t i = 1; i + 1 < words.size(); ++i) {
    if (words[i] != "--options-file" || name_of(words[i + 1]) != "includes_CUDA.rsp") continue;
    const Strings listed = shell_words(read_input(words[i + 1], std::size_t{64} << 20));
    const auto at = words.begin() + static_cast<std::ptrdiff_t>(i);
    words.insert(words.erase(at, at + 2), listed.begin(), listed.end());
  }
}

Edit<CommandLine> drop_cmakes_host_compiler() {
  return {"drop CMake's host compiler", "the op has its own", [](CommandLine& line) {
            // It follows the option with which CMake starts each of its commands for nvcc.
            const auto first =
                std::ranges::find(line.arguments, Strings{first_of_cmake}, &Argument::words);
            if (line.arguments.end() - first > 1 && starts_with(first[1].words[0], "-ccbin="))
              line.arguments.erase(first + 1);
          }};
}

Edit<CommandLine> drop_foreign_folders(const ConfiguredOp& op) {
  return {"drop CMake's toolkit", "the op has its own", [&op](CommandLine& line) {
            auto& arguments = line.arguments;
            for (const auto& folder : op.foreign_link_dirs) {
              // CMake's own come last.
              const auto added =
                  std::find_if(arguments.rbegin(), arguments.rend(),
                               [&](const Argument& one) { return one.words[0] == "-L" + folder; });
              if (added != arguments.rend()) arguments.erase(std::next(added).base());
            }
          }};
}

/// The probe, which gave CMake the option, does not see the project's flags.
Edit<CommandLine> leave_symbols_open() {
  return {"leave symbols open", "the program brings the sanitizer's runtime",
          [](CommandLine& line) {
            if (!must_leave_symbols_open(line.options())) return;
            const Option closing = options_in(Tool::host, {no_undefined_symbols}).at(0);
            for (auto& [words, options] : line.arguments) {
              if (std::erase(words, no_undefined_symbols) > 0) std::erase(options, closing);
            }
            std::erase_if(line.arguments, [](const Argument& one) { return one.words.empty(); });
          }};
}

CommandLine parse_cmake_command(Strings words, const Context& context) {
  if (!has(words, first_of_cmake) && tool_named(words.at(0)) != Tool::nvcc)
    return parse_op_command(Tool::host, words, context.environment);
  expand_include_files(words);
  return edited(parse_op_command(Tool::nvcc, words, context.environment),
                {drop_cmakes_host_compiler()}, context.log);
}

Outcome link_device_code(const Strings& command, const ConfiguredOp& op, Context context) {
  const Edits<CommandLine> edits = {add_device_link_options(op),
                                    fit_toolchain(op.toolchain, op.toolchain.cuda->nvcc().path)};
  const CommandLine line = edited(parse_cmake_command(command, context), edits, context.log);
  // The op's options include those of the variables.
  context.environment.unset({"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"});
  return Engine({}, context).run(link_in(line)).outcome;
}

}  // namespace

Outcome serve_cmake_compile(const Path& op_file, const Strings& launcher, const Strings& command,
                            const Context& context) {
  CommandLine line = parse_cmake_command(command, context);
  const bool is_cudaop = launcher.size() == 2 && name_of(launcher[0]) == "cudaop";
  if (!is_cudaop) line.launcher = launcher;
  Outcome outcome = compile_for_op(line, read_configured_op(op_file), op_file, context);
  follow_fast_compile(line, context);
  return outcome;
}

Outcome serve_cmake_link(const Path& op_file, const Strings& command, const Context& context) {
  const ConfiguredOp op = read_configured_op(op_file);
  if (has(command, "-dlink") && op.toolchain.cuda) return link_device_code(command, op, context);
  if (has(command, "-dlink") || !has(command, "-o")) return run_other_command(command, context);

  // The project's linker launcher stands before the compiler.
  auto compiler = std::ranges::find_if(
      command, [](const auto& word) { return word[0] == '-' || tool_named(word); });
  if ((*compiler)[0] == '-') compiler = command.begin();
  CommandLine line = parse_op_command(Tool::host, {compiler, command.end()}, context.environment);
  line.launcher = {command.begin(), compiler};
  Link link = link_in(edited(line, {drop_foreign_folders(op), leave_symbols_open()}, context.log));
  link.toolkit = toolkit_of(op.toolchain);
  Outcome outcome = Engine({}, context).run(link).outcome;
  record_link(cmake_link_record(op_file, link.output), op_file, link, context.environment);
  return outcome;
}

Path cmake_link_record(const Path& op_file, const Path& library) {
  return op_file.parent_path() / (hash_text(real_path(library).string()) + ".json");
}

}  // namespace cudaop::core
