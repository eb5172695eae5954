#include "pipeline/resolve.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/log.hpp"
#include "discover/facts.hpp"
#include "discover/host_compilers.hpp"
#include "model/machine_json.hpp"
#include "plan/plan.hpp"
#include "select/select.hpp"

namespace cudaop::core {
namespace {

std::optional<Trial> verdict_on(const Toolchain& toolchain, const Machine& machine,
                                const Search& search, Trials trials) {
  Strings question = plan_trial(toolchain, "trial.cu", "trial.cubin");
  append(question, {trial_key(toolchain.cuda->toolkit, toolchain.host), to_string(machine.glibc)});
  const Fact fact(search, question);
  if (auto known = fact.recall<Trial>(); known || trials == Trials::presume) return known;

  log::detail("trying nvcc " + to_string(toolchain.cuda->toolkit.version) + " with " +
              describe(toolchain.host));
  const TemporaryFolder folder(system_temporary_folder());
  write_file(folder.path() / "trial.cu", trial_source);
  Process process = search.question(
      plan_trial(toolchain, folder.path() / "trial.cu", folder.path() / "trial.cubin"));
  process.environment["TMPDIR"] = folder.path().string();
  process.time_limit = 8 * search.time_limit;
  const Outcome outcome = run(process);
  Trial trial{outcome.ok(), (outcome.err + outcome.out).substr(0, 20000)};
  if (outcome.end != Outcome::End::exited) trial.output += "error: nvcc " + outcome.ending() + "\n";

  // A failure is kept only if a header caused it, and not for long: the user is likely to mend it.
  if (trial.passed) {
    fact.remember(trial, {});
  } else if (outcome.end == Outcome::End::exited && contains(trial.output, "): error")) {
    fact.remember(trial, toolchain.host.include_dirs, std::chrono::hours(1));
  }
  return trial;
}

bool passed_over_a_compiler(const Selection& selection) {
  return std::any_of(
      selection.rejected.begin(), selection.rejected.end(),
      [](const Rejection& rejection) { return rejection.kind == Rejection::Kind::compiler; });
}

/// Most machines need no compiler but the named one, so the others are examined only when it fails.
Selection select_widening(const Request& request, Machine& machine, const Search& search,
                          bool& widened) {
  if (!widened && !machine.compilers.empty()) {
    try {
      Selection selection = select(request, machine);
      if (!passed_over_a_compiler(selection)) return selection;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): thrown again below if it stands.
    }
  }
  if (!widened) add_installed_compilers(machine, search);
  widened = true;
  return select(request, machine);
}

}  // namespace

bool awaits_trial(const Selection& selection, const Machine& machine) {
  const Toolchain& toolchain = selection.toolchain;
  return toolchain.cuda &&
         machine.trials.count(trial_key(toolchain.cuda->toolkit, toolchain.host)) == 0;
}

Selection resolve(const Request& request, Machine& machine, const Search& search, Trials trials) {
  bool widened = false;
  for (;;) {
    Selection selection = select_widening(request, machine, search, widened);
    if (!awaits_trial(selection, machine)) return selection;
    const Toolchain& toolchain = selection.toolchain;
    const auto verdict = verdict_on(toolchain, machine, search, trials);
    if (verdict) machine.trials[trial_key(toolchain.cuda->toolkit, toolchain.host)] = *verdict;
    if (!verdict || verdict->passed) return selection;
  }
}

Request request_for(const Recipe& recipe, Settings given, const Environment& environment) {
  Request request;
  request.framework = recipe.framework;
  request.python_module = recipe.python_module;
  request.stable_abi = recipe.stable_abi;
  request.need = !uses_cuda(recipe)     ? CudaNeed::none
                 : recipe.cuda_optional ? CudaNeed::optional
                                        : CudaNeed::required;
  request.own_architectures = names_architectures(recipe.cuda_options);
  given.push_back({"--arch", recipe.architectures});
  given.push_back({"--cudart", to_string(recipe.cudart)});
  apply_settings(request, given, environment);

  // The user's own nvcc options come last on the command line, so they beat every setting.
  Strings options = recipe.cuda_options;
  if (const auto ccbin = take_ccbin(options)) request.compiler_orders = {{"-ccbin", *ccbin}};
  for (const auto& option : options) {
    if (ends_with(option, "-allow-unsupported-compiler")) request.nvcc_prepend.push_back(option);
  }
  return request;
}

}  // namespace cudaop::core
