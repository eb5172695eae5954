#include "op/provide.hpp"

#include <future>

#include "base/error.hpp"
#include "check/load_check.hpp"
#include "discover/discover.hpp"
#include "toolchain/resolve.hpp"

namespace cudaop::core {
namespace {

void say_what_was_built(const Recipe& recipe, const Selection& selection, const Log& log) {
  const auto& cuda = selection.toolchain.cuda;
  if (cuda && selection.portable_targets) {
    log.note("built " + recipe.name + " for " + describe(cuda->targets) + ", " +
             selection.targets_reason);
  }
  if (!cuda && uses_cuda(recipe))
    log.note("built " + recipe.name + " without CUDA: " + selection.toolkit_reason);
}

}  // namespace

ProvidedOp provide_op(const Recipe& recipe, const Request& request, const Engine& engine,
                      Dependencies dependencies) {
  const Log& log = engine.context().log;
  const Search search(engine.context());
  Machine machine = discover(request, search);
  Strings said;
  const auto build_with = [&](const Selection& selection) {
    for (const auto& warning : selection.warnings) {
      if (!has(said, warning)) log.warning(warning);
    }
    said = selection.warnings;
    return ProvidedOp{selection, build_op(recipe, selection.toolchain, engine, dependencies)};
  };

  // Nearly every pair passes its trial, so a build does not wait for the verdict. It starts again
  // if that leads to another choice.
  const Selection presumed = resolve(request, machine, search, Trials::presume);
  std::future<Selection> tried;
  if (awaits_trial(presumed, machine)) {
    tried = std::async(
        engine.may_compile() ? std::launch::async | std::launch::deferred : std::launch::deferred,
        [&] { return resolve(request, machine, search); });
  }
  std::optional<ProvidedOp> result;
  std::exception_ptr failure;
  try {
    result = build_with(presumed);
  } catch (const Error&) {
    failure = std::current_exception();
  }
  if (tried.valid() && (failure || engine.may_compile())) {
    const Selection selection = tried.get();
    if (serialize({{}, selection.toolchain}) != serialize({{}, presumed.toolchain}))
      result = build_with(selection);
  }
  if (!result) std::rethrow_exception(failure);

  if (result->op.built) say_what_was_built(recipe, result->selection, log);
  if (request.run_here) {
    const ElfFile library(result->op.library.entry.output);
    for (const auto& warning : check_before_loading(library, machine, request.loaded))
      log.warning(warning);
  }
  return std::move(*result);
}

}  // namespace cudaop::core
