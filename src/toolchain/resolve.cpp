#include "toolchain/resolve.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "command/parse_command.hpp"
#include "command/parse_options.hpp"
#include "command/render.hpp"
#include "discover/discover.hpp"
#include "discover/facts.hpp"
#include "discover/host_compilers.hpp"
#include "model/machine_json.hpp"
#include "plan/plan.hpp"
#include "select/select.hpp"
#include "toolchain/fetch.hpp"

namespace cudaop::core {
namespace {

std::optional<Trial> verdict_on(const Toolchain& toolchain, const Machine& machine,
                                const Search& search, Trials trials) {
  Strings question = render(plan_trial(toolchain, "trial.cu", "trial.cubin"));
  append(question, {trial_key(toolchain.cuda->toolkit, toolchain.host), to_string(machine.glibc)});
  const Fact fact(search, question);
  if (auto known = fact.recall<Trial>(); known || trials == Trials::presume) return known;

  search.context.log.detail("trying nvcc " + to_string(toolchain.cuda->toolkit.version) + " with " +
                            describe(toolchain.host));
  const TemporaryFolder folder(search.context.temporary_folder);
  write_file(folder.path() / "trial.cu", trial_source);
  Process process = search.question(
      render(plan_trial(toolchain, folder.path() / "trial.cu", folder.path() / "trial.cubin")));
  process.environment.variables["TMPDIR"] = folder.path().string();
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
  return std::ranges::any_of(selection.rejected, [](const Rejection& rejection) {
    return rejection.kind == Rejection::Kind::compiler;
  });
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

/// Takes -ccbin out of the flags of one of nvcc's variables, so that our command line holds exactly
/// one. Returns whether they name architectures.
bool read_nvcc_variable(Strings& flags, const std::string& variable, Settings& compilers) {
  const ParsedOptions parsed =
      parse_options(Tool::nvcc, flags, Values::nvcc_lists, read_options_from_disk);
  parsed.check("correct " + variable);
  Options options = parsed.options();
  const Options ccbin = take_options(options, Meaning::host_compiler);
  if (!ccbin.empty() && !ccbin.back().value.empty())
    compilers.push_back({variable + "' -ccbin", ccbin.back().value});
  flags = spell(Tool::nvcc, options);
  return last_of(options, Meaning::gpu_code) != nullptr;
}

/// To nvcc a prepended -ccbin is a default, and an appended one overrides everything. The op's own
/// options come last of all settings, and beat them.
void apply_nvcc_options(Request& request, const Recipe& recipe) {
  Strings naming_architectures;
  if (read_nvcc_variable(request.nvcc_prepend, "NVCC_PREPEND_FLAGS", request.compiler_hints))
    naming_architectures.emplace_back("NVCC_PREPEND_FLAGS");
  if (read_nvcc_variable(request.nvcc_append, "NVCC_APPEND_FLAGS", request.compiler_orders))
    naming_architectures.emplace_back("NVCC_APPEND_FLAGS");
  const Options own = options_in(Tool::nvcc, recipe.cuda_options);
  if (const Option* ccbin = last_of(own, Meaning::host_compiler);
      ccbin != nullptr && !ccbin->value.empty())
    request.compiler_orders = {{"-ccbin", ccbin->value}};
  if (has_option(own, Tool::nvcc, "-allow-unsupported-compiler"))
    request.nvcc_prepend.emplace_back("-allow-unsupported-compiler");

  for (const auto& one : own) {
    // "none" tells nvcc to add no cudart to a link, and an op's link is not nvcc's.
    if (one.is(Tool::nvcc, "--cudart") && one.value != "none" && !recipe.like_torch)
      request.cudart = parse_cudart(one.value, "--cudart among the CUDA options");
  }

  const bool in_own = last_of(own, Meaning::gpu_code) != nullptr;
  // CMake and torch would put their own list on the command line as well.
  const bool listed =
      !request.arch_orders.empty() || !request.arch_hints.empty() || recipe.like_torch;
  request.own_architectures = in_own || (!naming_architectures.empty() && !listed);
  if (request.arch_orders.empty() || request.need == CudaNeed::none) return;
  const std::string order = request.arch_orders[0].said();
  if (in_own) {
    request.warnings.push_back(order +
                               " is ignored, since the op's CUDA options name architectures");
  } else if (!naming_architectures.empty()) {
    request.warnings.push_back("the architectures in " + join(naming_architectures, " and ") +
                               " are built beside those of " + order);
  }
}

/// To torch's builder, CXX alone says what compiles C++ sources.
void keep_nvccs_host_apart(Request& request) {
  const auto move = [](Settings& from, Settings& to) {
    const auto own = std::stable_partition(from.begin(), from.end(), [](const Setting& setting) {
      return has(Strings{"CXX", "CUDAOP_HOST_COMPILER"}, setting.name);
    });
    to.insert(to.end(), own, from.end());
    from.erase(own, from.end());
  };
  move(request.compiler_orders, request.nvcc_host_orders);
  move(request.compiler_hints, request.nvcc_host_hints);
}

}  // namespace

bool awaits_trial(const Selection& selection, const Machine& machine) {
  const Toolchain& toolchain = selection.toolchain;
  return toolchain.cuda &&
         !machine.trials.contains(trial_key(toolchain.cuda->toolkit, toolchain.host));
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

Machine discover_with_any_framework(Request& request, const Search& search) {
  for (const auto kind : {FrameworkKind::torch, FrameworkKind::jax}) {
    request.framework = kind;
    Machine machine = discover(request, search);
    // A package that is built beside a JAX for the CPU has nothing to do with it.
    if (machine.framework && (kind == FrameworkKind::torch || machine.framework->cuda.known()))
      return machine;
  }
  request.framework = FrameworkKind::none;
  return discover(request, search);
}

Strings ToolchainOptions::words() const {
  Strings words;
  for (const auto& setting : settings) words.push_back(setting.name + "=" + setting.value);
  if (!glibc.empty()) words.push_back("--glibc=" + glibc);
  if (!framework.empty()) words.push_back("--framework=" + framework);
  return words;
}

Request request_for(const Recipe& recipe, Settings given, const Environment& environment) {
  Request request;
  request.framework = recipe.framework;
  request.python_module = recipe.python_module;
  request.stable_abi = recipe.stable_abi;
  request.abi3 = recipe.abi3;
  request.need = !uses_cuda(recipe)     ? CudaNeed::none
                 : recipe.cuda_optional ? CudaNeed::optional
                                        : CudaNeed::required;
  given.push_back({"--arch", recipe.architectures});
  given.push_back({"--cudart", to_string(recipe.cudart)});
  apply_settings(request, given, environment);
  apply_nvcc_options(request, recipe);
  if (recipe.like_torch) keep_nvccs_host_apart(request);
  return request;
}

Request ToolchainOptions::request(Recipe& recipe, const Context& context) const {
  if (!framework.empty()) recipe.framework = parse_framework(framework, "the framework");
  if (!stable_abi.empty()) recipe.stable_abi = parse_stable_abi(stable_abi, "the stable ABI");
  if (!abi3.empty()) recipe.abi3 = parse_abi3(abi3, "ABI3");
  recipe.python_module = recipe.python_module || python_module;
  recipe.cuda_optional = recipe.cuda_optional || cuda_optional;
  validate(recipe);
  Settings all = settings;
  if (!glibc.empty()) all.push_back({"--glibc", compiler_for_glibc(glibc, context).string()});
  if (!glibc.empty() && !may_be_bundled) fetch({compiler_download}, {}, context);
  Request request = request_for(recipe, all, context.environment);
  for (const auto& setting : settings) {
    if (setting.name == "--arch") recipe.architectures = setting.value;
  }
  if (request.cudart != Cudart::automatic) recipe.cudart = request.cudart;
  request.loaded.assign(loaded.begin(), loaded.end());
  for (const auto& folder : python_path) request.python_path.push_back(absolute_path(folder));
  return request;
}

}  // namespace cudaop::core
