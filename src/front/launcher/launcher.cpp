#include "front/launcher/launcher.hpp"

#include <cstring>

#include "command/parse_command.hpp"
#include "discover/command_tools.hpp"
#include "front/depfiles.hpp"
#include "op/fast_compile.hpp"

namespace cudaop::core {
namespace {

/// Returns only if the compiler cannot be started, with the status that a shell would give.
Outcome become_compiler(const Strings& command, const Verdict& why, const Log& log) {
  log.detail("not cached: " + why.sentence());
  const int error = become(command);
  return {.end = Outcome::End::exited,
          .code = error == ENOENT ? 127 : 126,
          .err = "error: cannot run " + command[0] + ": " + std::strerror(error) +
                 "\nfix: name the compiler first, as in: cudaop compile nvcc -c op.cu\n"};
}

/// Finds out which compilers will run, or else gives the compile a doubt.
Compile identified(Compile compile, Edits<Compile> edits, const Context& context) {
  std::variant<Version, Verdict> nvcc;
  if (!compile.doubt)
    compile.doubt = trouble_with([&] { nvcc = identify_tools(compile, Search(context)); });
  if (const auto* doubt = std::get_if<Verdict>(&nvcc)) compile.doubt = *doubt;
  if (compile.doubt) return compile;
  edits.push_back(fast_compile(std::get<Version>(nvcc), context));
  return edited(std::move(compile), edits, context.log);
}

}  // namespace

Done stand_in(const CommandLine& line, Edits<Compile> edits, const Context& context,
              OnMiss on_miss) {
  fast_compile_level(context.environment);  // A wrong one is an error, and no reason not to cache.
  auto found = step_in(line);
  if (const auto* other = std::get_if<Verdict>(&found))
    return {become_compiler(render(line), *other, context.log), *other};

  auto* compile = std::get_if<Compile>(&found);
  const Step step = compile != nullptr
                        ? Step(identified(std::move(*compile), std::move(edits), context))
                        : std::get<Link>(found);
  const Policy policy = {
      .only_looks_up = on_miss == OnMiss::give_up, .waits_for_others = false, .stands_in = true};
  Done done;
  const auto trouble = trouble_with([&] { done = Engine(policy, context).run(step); });
  if (done.outcome.end != Outcome::End::not_started || policy.only_looks_up) return done;
  const Verdict why =
      trouble.value_or(Verdict{Reason::trouble, "the compiler " + done.outcome.ending()});
  return {become_compiler(render(line), why, context.log), why};
}

Outcome serve_launcher(const Strings& command, const Context& context) {
  const auto tool = tool_named(command.at(0));
  if (!tool)
    return become_compiler(command, {Reason::unknown_compiler, quote(command[0])}, context.log);
  const CommandLine line =
      parse_command_line(*tool, command, context.environment, read_options_from_disk);
  Outcome outcome = stand_in(line, {}, context).outcome;
  if (outcome.ok()) follow_fast_compile(line, context);
  return outcome;
}

}  // namespace cudaop::core
