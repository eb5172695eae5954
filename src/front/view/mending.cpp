#include "front/view/mending.hpp"

#include "base/hash.hpp"
#include "discover/facts.hpp"
#include "discover/fetched.hpp"
#include "front/view/any_folder.hpp"
#include "front/view/journal.hpp"
#include "op/trim_edit.hpp"

namespace cudaop::core {
namespace {

/// Without the warnings, and without the source that the compiler quotes.
std::string errors_in(const Outcome& outcome) {
  Strings lines = split(outcome.err + outcome.out, "\r\n");
  std::erase_if(lines, [](const std::string& line) { return !contains(line, "error"); });
  return join(lines, "\n");
}

CommandLine with(const Mend& mend, const CommandLine& line, const Log& log) {
  return edited(line, {{"mend", mend.says, mend.change}}, log);
}

/// g++ would go on for many seconds after torch's headers have refused the standard.
Edit<CommandLine> fail_early(const Toolchain& toolchain) {
  return {"stop at the first error", "torch's headers may refuse this standard",
          [&toolchain](CommandLine& line) {
            if (line.tool == Tool::host && is_too_old_for_torch(line, toolchain))
              line.add_last(options_in(Tool::host, {"-Wfatal-errors"}));
          }};
}

}  // namespace

Done compile_with_mends(const CommandLine& line, const Path& source, const View& view,
                        const Context& context) {
  const Search search(context);
  Circumstances here{.toolchain = view.toolchain, .cuda_headers = view.folder / "include"};
  if (const auto& python = view.toolchain.python)
    here.fetched_python_headers = fetched_python_headers(*python, context).value_or("");
  const std::vector<Mend> table = mends(Mend::When::compile_fails, here);
  const auto attempt = [&](const CommandLine& command, OnMiss on_miss) {
    return stand_in_for_any_folder(edited(command, {fail_early(view.toolchain)}, context.log), view,
                                   {trim_torchs_headers(view.toolchain, context.environment)},
                                   context, on_miss);
  };
  const auto say = [&](const Strings& applied) {
    for (const auto& text : applied) tell(Event::note, "mended: " + text, view, context);
  };

  // A failure is not cached. But if the mended compile is, then no input has changed since the
  // plain one failed, and it would fail again.
  Strings question = values_of(line.options(), Meaning::standard);
  const Toolchain& toolchain = view.toolchain;
  append(question, {to_string(toolchain.host.version),
                    toolchain.framework ? toolchain.framework->identity : ""});
  append(question,
         {"mends", to_string(toolchain.cuda->toolkit.version), hash_file(source).value_or("")});
  const Fact earlier(search, question);
  if (const auto applied = earlier.recall<Strings>()) {
    CommandLine mended = line;
    for (const auto& text : *applied) {
      const auto mend = std::ranges::find(table, text, &Mend::says);
      if (mend != table.end()) mended = with(*mend, mended, context.log);
    }
    if (Done done = attempt(mended, OnMiss::give_up); done.outcome.ok()) {
      say(*applied);
      return done;
    }
  }

  CommandLine mended = line;
  Strings applied;
  for (;;) {
    Done done = attempt(mended, OnMiss::compile);
    if (done.outcome.ok() && !applied.empty()) {
      earlier.remember(applied, {});
      say(applied);
    }
    if (done.outcome.ok() || done.outcome.end != Outcome::End::exited) return done;

    const std::string errors = errors_in(done.outcome);
    const auto mend = std::ranges::find_if(table, [&](const Mend& one) {
      return one.is_called_for(errors) && !has(applied, one.says) &&
             with(one, mended, Log{Log::Level::silent}) != mended;
    });
    if (mend == table.end()) return done;
    mended = with(*mend, mended, context.log);
    applied.push_back(mend->says);
  }
}

}  // namespace cudaop::core
