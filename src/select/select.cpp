#include "select/select.hpp"

#include "base/error.hpp"
#include "select/architectures.hpp"
#include "select/cudart.hpp"
#include "select/host_compiler.hpp"
#include "select/remedies.hpp"
#include "select/toolkit_fit.hpp"

namespace cudaop::core {
namespace {

/// How one toolkit would do.
struct Verdict {
  const Candidate<Toolkit>* candidate = nullptr;
  std::optional<Problem> problem;
  /// Usable, but only if no other toolkit is free of such a flaw.
  std::string flaw;
  ArchChoice architectures;
  CompilerChoice compiler;
  CudartChoice cudart;
  Strings warnings;

  Rejection rejection(const std::string& reason) const {
    const bool examined = candidate->failure.empty();
    return {Rejection::Kind::toolkit,
            examined ? candidate->thing.root.string() : candidate->origin.value,
            candidate->origin.name, reason};
  }
};

std::optional<Problem> assess(Verdict& verdict, const Request& request, const Machine& machine) {
  const Toolkit& toolkit = verdict.candidate->thing;
  const bool ordered = verdict.candidate->standing == Standing::order;
  if (!verdict.candidate->failure.empty()) return Problem{verdict.candidate->failure};
  if (auto defect = toolkit_defect(toolkit, request, machine)) return defect;
  if (auto mismatch = framework_mismatch(toolkit, machine)) {
    if (!ordered) return mismatch;
    verdict.warnings.push_back("using " + verdict.candidate->origin.said() + " as ordered: it is " +
                               mismatch->reason);
  }
  if (auto mismatch = driver_mismatch(toolkit, machine)) {
    if (!ordered && (request.run_here || follows_gpus(request))) return mismatch;
    verdict.flaw = mismatch->reason;
    verdict.warnings.push_back("the op cannot run on this machine: the toolkit is " +
                               mismatch->reason);
  }
  verdict.architectures = select_architectures(request, toolkit, machine);
  if (verdict.architectures.problem) return verdict.architectures.problem;
  if (verdict.architectures.leaves_out_gpu) verdict.flaw = "cannot compile for every visible GPU";
  verdict.cudart = select_cudart(request, toolkit, machine);
  if (verdict.cudart.problem) return verdict.cudart.problem;
  verdict.compiler = select_host_compiler(request, &toolkit, machine);
  return verdict.compiler.problem;
}

[[noreturn]] void fail_for_want_of_toolkit(const std::vector<Verdict>& verdicts,
                                           const Machine& machine) {
  std::string text =
      "no usable CUDA toolkit" + (machine.framework ? " for " + describe(*machine.framework) : "");
  const Verdict* nearest = nullptr;
  for (const auto& verdict : verdicts) {
    text += "\n  " + verdict.rejection(verdict.problem->reason).line();
    // Mending a toolkit that has a compiler is less work than installing another.
    const auto promise = [&](const Verdict& one) {
      return std::pair(
          !one.problem->fix.empty(),
          one.candidate->thing.nvcc && !framework_mismatch(one.candidate->thing, machine));
    };
    if (nearest == nullptr || promise(*nearest) < promise(verdict)) nearest = &verdict;
  }
  std::string fix = nearest != nullptr ? nearest->problem->fix : "";
  const bool lacks_compiler = std::ranges::any_of(
      verdicts, [](const Verdict& verdict) { return verdict.compiler.problem.has_value(); });
  if (nearest != nullptr && nearest->candidate->standing == Standing::order) {
    const std::string remove =
        "correct " + nearest->candidate->origin.name + ", or remove it to let CudaOp choose";
    throw Lacking(text, fix.empty() ? remove : fix + "\n or: " + remove,
                  lacks_compiler ? compiler_download : "");
  }
  text += "\n  looked in: " + join(machine.places_searched, ", ");
  const std::string other_toolkit = install_toolkit(fitting_version(machine));
  if (fix.empty()) fix = other_toolkit;
  throw Lacking(text, fix,
                lacks_compiler
                    ? compiler_download
                    : download_in(fix).value_or(download_in(other_toolkit).value_or("")));
}

std::string reason_for_toolkit(const Candidate<Toolkit>& chosen, const Machine& machine) {
  std::string reason = "from " + chosen.origin.name;
  const auto cudart = cudart_in_use(machine);
  if (!cudart || chosen.standing == Standing::order ||
      cudart->version.major != chosen.thing.version.major)
    return reason;
  const int gap = chosen.thing.version.minor - cudart->version.minor;
  return reason +
         (gap == 0  ? ", the same version as the runtime "
          : gap > 0 ? ", the lowest version above the runtime "
                    : ", the highest version below the runtime ") +
         major_minor(cudart->version);
}

/// Records why each other toolkit lost, and warns of those that the user would expect to win.
void explain_losers(Selection& selection, const std::vector<Verdict>& verdicts,
                    const Verdict& winner, const Machine& machine) {
  const Toolkit& chosen = winner.candidate->thing;
  const std::string name = "CUDA " + major_minor(chosen.version) + " at " + chosen.root.string();
  for (const auto& verdict : verdicts) {
    const Candidate<Toolkit>& candidate = *verdict.candidate;
    if (&verdict == &winner ||
        (candidate.failure.empty() && candidate.thing.identity == chosen.identity))
      continue;
    const bool found_earlier = &candidate < winner.candidate;
    const std::string version = "version " + major_minor(candidate.thing.version);
    std::string reason = verdict.problem ? verdict.problem->reason : verdict.flaw;
    const bool unfit = !reason.empty();
    if (!unfit) {
      reason = found_earlier ? version + " is further from the runtime " +
                                   major_minor(cudart_in_use(machine)
                                                   .value_or(SharedCudart{{}, {}, chosen.version})
                                                   .version)
                             : version + " fits, but comes later in the order";
    }
    selection.rejected.push_back(verdict.rejection(reason));
    if (verdict.problem) append(selection.rejected, verdict.compiler.rejected);
    // A runtime without a compiler is how frameworks come, and no surprise.
    const bool expected =
        candidate.standing == Standing::hint
            ? found_earlier || unfit
            : found_earlier && (candidate.thing.nvcc || !candidate.failure.empty());
    if (expected)
      selection.warnings.push_back("passed over " + verdict.rejection(reason).line() + "; using " +
                                   name);
  }
}

Selection with_cuda(const std::vector<Verdict>& verdicts, const Verdict& winner,
                    const Request& request, const Machine& machine) {
  Selection selection;
  const Toolkit& toolkit = winner.candidate->thing;
  if (winner.candidate->behind_adding_script) {
    throw Error(Failure::toolchain,
                winner.candidate->origin.value +
                    " adds options to nvcc's commands, which CudaOp's commands would lack",
                "export CUDAOP_NVCC=" + shell_quote(toolkit.nvcc->path.string()) +
                    ", and put those options into NVCC_PREPEND_FLAGS");
  }
  selection.toolchain.cuda = {toolkit,
                              winner.architectures.targets,
                              winner.cudart.shared,
                              request.nvcc_prepend,
                              request.nvcc_append,
                              orders_targets(request)};
  selection.toolchain.host = winner.compiler.compiler;
  selection.toolkit_reason = reason_for_toolkit(*winner.candidate, machine);
  selection.compiler_reason = winner.compiler.reason;
  selection.targets_reason = winner.architectures.reason;
  selection.portable_targets = winner.architectures.portable;
  if (winner.compiler.only_for_nvcc) {
    const CompilerChoice cxx = select_host_compiler(request, nullptr, machine);
    if (!cxx.problem) selection.toolchain.cxx = cxx.compiler;
    append(selection.warnings, cxx.warnings);
  }
  selection.cudart_reason = winner.cudart.reason;
  explain_losers(selection, verdicts, winner, machine);
  append(selection.rejected, winner.compiler.rejected);
  for (const auto* warnings : {&winner.warnings, &winner.compiler.warnings,
                               &winner.architectures.warnings, &winner.cudart.warnings}) {
    append(selection.warnings, *warnings);
  }
  return selection;
}

Selection without_cuda(const std::string& reason, const Request& request, const Machine& machine) {
  const CompilerChoice compiler = select_host_compiler(request, nullptr, machine);
  if (compiler.problem)
    throw Lacking(compiler.problem->reason, compiler.problem->fix, compiler_download);
  Selection selection;
  selection.toolchain.host = compiler.compiler;
  selection.toolkit_reason = reason;
  selection.compiler_reason = compiler.reason;
  selection.rejected = compiler.rejected;
  selection.warnings = compiler.warnings;
  return selection;
}

/// Why CUDA is out of the question before any toolkit is looked at, if it is.
std::optional<Problem> cuda_ruled_out(const Request& request, const Machine& machine) {
  if (request.need == CudaNeed::none) return Problem{"the op has no CUDA source"};
  if (request.cuda_off)
    return Problem{"CUDA is switched off by " + request.cuda_off->said(),
                   "remove " + request.cuda_off->name};
  const bool cpu_framework = machine.framework && !machine.framework->cuda.known();
  if (cpu_framework && request.framework == FrameworkKind::torch) {
    return Problem{"torch " + to_string(machine.framework->version) + " was built without CUDA",
                   "install a CUDA build of torch"};
  }
  if (request.need == CudaNeed::optional && request.run_here) {
    if (machine.driver.gpus.empty()) return Problem{"no GPU is visible"};
    if (cpu_framework) return Problem{"JAX has no CUDA plugin"};
  }
  return std::nullopt;
}

Selection select_compilers(const Request& request, const Machine& machine) {
  if (const auto ruled_out = cuda_ruled_out(request, machine)) {
    if (request.need != CudaNeed::required)
      return without_cuda(ruled_out->reason, request, machine);
    throw Error(Failure::toolchain, "the op needs CUDA, but " + ruled_out->reason,
                ruled_out->fix + ", or mark the op optional (CUDA_OPTIONAL, --cuda-optional)");
  }
  check_architecture_orders(request.arch_orders);
  std::vector<Verdict> verdicts;
  for (const auto* candidate : ranked_toolkits(machine)) {
    Verdict& verdict = verdicts.emplace_back();
    verdict.candidate = candidate;
    verdict.problem = assess(verdict, request, machine);
  }
  for (const bool flaw_allowed : {false, true}) {
    for (const auto& verdict : verdicts) {
      if (!verdict.problem && (flaw_allowed || verdict.flaw.empty()))
        return with_cuda(verdicts, verdict, request, machine);
    }
  }

  const bool ordered = !verdicts.empty() && verdicts.front().candidate->standing == Standing::order;
  const bool any_nvcc = std::ranges::any_of(
      verdicts, [](const Verdict& verdict) { return verdict.candidate->thing.nvcc.has_value(); });
  const bool neither = !any_nvcc && machine.driver.gpus.empty();
  if (ordered ||
      !(request.need == CudaNeed::if_found || (request.need == CudaNeed::optional && neither))) {
    fail_for_want_of_toolkit(verdicts, machine);
  }
  Selection selection = without_cuda(
      neither ? "there is neither a CUDA toolkit nor a GPU" : "there is no usable CUDA toolkit",
      request, machine);
  for (const auto& verdict : verdicts) {
    const Rejection rejection = verdict.rejection(verdict.problem->reason);
    selection.rejected.push_back(rejection);
    append(selection.rejected, verdict.compiler.rejected);
    if (!neither || verdict.candidate->standing == Standing::hint)
      selection.warnings.push_back("passed over " + rejection.line());
  }
  return selection;
}

void check_python_side(const Request& request, const Machine& machine) {
  const std::string elsewhere = "name the interpreter with --python or Python_EXECUTABLE";
  const bool has_framework = request.framework != FrameworkKind::none;
  if ((has_framework || request.python_module) && !machine.python) {
    throw Error(Failure::toolchain, "the op needs Python, but " + machine.python_failure,
                elsewhere);
  }
  if (has_framework && !machine.framework && machine.python->is_isolated_build()) {
    throw Error(Failure::toolchain, machine.python_failure + " within this isolated build",
                "install " + to_string(request.framework) +
                    " first and add --no-build-isolation, or add it to the build requirements in "
                    "pyproject.toml");
  }
  if (has_framework && !machine.framework) {
    throw Error(Failure::toolchain, machine.python_failure,
                shell_quote(machine.python->executable.string()) + " -m pip install " +
                    to_string(request.framework) + "\n or: " + elsewhere);
  }
  if (request.python_module && machine.python->include_dir.empty()) {
    throw Error(
        Failure::toolchain,
        machine.python->executable.string() + " has no Python.h, which a Python module needs",
        fetch_command(python_download(*machine.python)));
  }
  if (request.abi3 && !machine.python->has_abi3(*request.abi3)) {
    throw Error(Failure::toolchain,
                "the limited API of Python " + major_minor(*request.abi3) + " was asked for, but " +
                    machine.python->executable.string() + " does not have it (" +
                    machine.python->module_suffix + ")",
                "ask for an older version, or " + elsewhere);
  }
  if (request.stable_abi && machine.framework &&
      machine.framework->version.release() < *request.stable_abi) {
    throw Error(Failure::toolchain,
                "the stable ABI of torch " + major_minor(*request.stable_abi) +
                    " was asked for, but the installed torch is " +
                    to_string(machine.framework->version),
                "ask for an older stable ABI, or upgrade torch");
  }
}

}  // namespace

std::optional<std::string> driver_trouble(const Driver& driver) {
  if (driver.state == DriverState::stub) {
    return driver.path.string() + " is the toolkit's stub, not a driver, and hides any GPU; take " +
           driver.path.parent_path().string() + " off LD_LIBRARY_PATH";
  }
  if (driver.state == DriverState::broken)
    return "driver broken (" + driver.path.string() + "): " + driver.failure;
  return std::nullopt;
}

Selection select(const Request& request, const Machine& machine) {
  check_python_side(request, machine);
  check_compiler_orders(machine);
  Selection selection = select_compilers(request, machine);
  selection.toolchain.framework = machine.framework;
  selection.toolchain.own_headers = machine.own_headers;
  selection.toolchain.pinned = request.pinned;
  if (machine.framework || request.python_module) {
    selection.toolchain.python = machine.python;
    selection.toolchain.python->search_path.clear();
  }
  append(selection.warnings, request.warnings);
  if (const auto trouble = driver_trouble(machine.driver)) selection.warnings.push_back(*trouble);
  Strings loaded;
  for (const auto& cudart : machine.loaded_cudarts) add_once(loaded, cudart.path.string());
  if (loaded.size() > 1) {
    selection.warnings.push_back("this process has loaded more than one libcudart: " +
                                 join(loaded, " and "));
  }
  return selection;
}

}  // namespace cudaop::core
