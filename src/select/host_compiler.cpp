#include "select/host_compiler.hpp"

#include "base/error.hpp"
#include "command/nvcc_text.hpp"
#include "select/remedies.hpp"

namespace cudaop::core {
namespace {

using CompilerCandidate = Candidate<HostCompiler>;

/// glibc 2.41 declares these with an exception specification that CUDA's math header lacks.
bool is_glibc_clash(const std::string& output) {
  return contains(output, "exception specification") &&
         (contains(output, "cospi") || contains(output, "sinpi") || contains(output, "rsqrt"));
}

std::string first_error_line(const std::string& output) {
  const auto lines = pieces(output, "\r\n");
  for (const auto line : lines) {
    if (contains(line, "error") || contains(line, "fatal"))
      return std::string(trim(line).substr(0, 300));
  }
  return lines.empty() ? "no output" : std::string(lines.back().substr(0, 300));
}

std::optional<Problem> beyond_bound(const HostCompiler& compiler, const Toolkit& toolkit) {
  const bool gcc = compiler.family == CompilerFamily::gcc;
  const int newest = gcc ? toolkit.newest_gcc : toolkit.newest_clang;
  if (compiler.family == CompilerFamily::other || newest == 0 || compiler.version.major <= newest)
    return std::nullopt;
  const std::string name = gcc ? "g++ " : "clang++ ";
  return Problem{"it is " + name + to_string(compiler.version) + ", but nvcc " +
                     major_minor(toolkit.version) + " accepts " + name + std::to_string(newest) +
                     " at most",
                 toolkit.newest_gcc != 0 ? install_gcc(toolkit.newest_gcc) : ""};
}

const Trial* failed_trial(const HostCompiler& compiler, const Toolkit& toolkit,
                          const Machine& machine) {
  const auto found = machine.trials.find(trial_key(toolkit, compiler));
  return found != machine.trials.end() && !found->second.passed ? &found->second : nullptr;
}

/// Whether this compiler, or another that reads the same C library headers, met the glibc clash.
bool shares_glibc_clash(const HostCompiler& compiler, const Toolkit& toolkit,
                        const Machine& machine) {
  const auto c_headers = [](const HostCompiler& one) {
    return one.include_dirs.empty() ? Path() : one.include_dirs.back();
  };
  return std::ranges::any_of(machine.compilers, [&](const CompilerCandidate& other) {
    const Trial* trial = failed_trial(other.thing, toolkit, machine);
    return trial != nullptr && is_glibc_clash(trial->output) &&
           c_headers(other.thing) == c_headers(compiler);
  });
}

std::optional<Problem> toolkit_objection(const CompilerCandidate& candidate, const Toolkit& toolkit,
                                         const Machine& machine) {
  const HostCompiler& compiler = candidate.thing;
  const std::string nvcc = "nvcc " + major_minor(toolkit.version);
  if (!nvcc_takes_compiler(compiler.path)) {
    return Problem{"nvcc would hand its path to a shell",
                   "link to it from a path of letters and digits"};
  }
  const Trial* trial = failed_trial(compiler, toolkit, machine);
  // An ordered compiler gets its trial anyway, since the user may have lifted the bound.
  if (candidate.standing != Standing::order || trial != nullptr) {
    if (auto problem = beyond_bound(compiler, toolkit)) return problem;
  }
  if (shares_glibc_clash(compiler, toolkit, machine)) {
    return Problem{"glibc " + major_minor(machine.glibc) +
                       " clashes with the math header of CUDA " + major_minor(toolkit.version) +
                       "; another gcc will not help",
                   // That compiler brings C library headers of its own.
                   fetch_command(compiler_download)};
  }
  if (trial != nullptr) {
    return Problem{"a trial compile with " + nvcc + " failed: " + first_error_line(trial->output),
                   "run `cudaop doctor` for the whole output, and name another compiler with "
                   "CUDAOP_HOST_COMPILER"};
  }
  return std::nullopt;
}

std::optional<Problem> objection(const CompilerCandidate& candidate, const Request& request,
                                 const Toolkit* toolkit, const Machine& machine) {
  const HostCompiler& compiler = candidate.thing;
  if (!candidate.failure.empty()) return Problem{candidate.failure};
  if (compiler.cpu != machine.cpu)
    return Problem{"it compiles for " + compiler.cpu + ", not " + machine.cpu};
  if (candidate.standing != Standing::order && request.framework == FrameworkKind::torch) {
    if (compiler.family == CompilerFamily::other)
      return Problem{"it is a vendor's compiler, and torch ops need g++ or clang++"};
    const int oldest = machine.framework && machine.framework->standard >= 20 ? 10 : 9;
    if (compiler.family == CompilerFamily::gcc && compiler.version.major < oldest) {
      return Problem{
          "it is g++ " + to_string(compiler.version) + ", but torch needs " +
              std::to_string(oldest) + " or later",
          install_gcc(toolkit != nullptr && toolkit->newest_gcc != 0 ? toolkit->newest_gcc : 12)};
    }
  }
  return toolkit != nullptr ? toolkit_objection(candidate, *toolkit, machine) : std::nullopt;
}

/// The order if there is one; else the hints, then the installed ones: g++ before clang++, newest
/// first.
std::vector<const CompilerCandidate*> ranked_compilers(const Machine& machine, bool for_nvcc) {
  std::vector<const CompilerCandidate*> ranked;
  for (const auto& candidate : machine.compilers) {
    if (candidate.only_for_nvcc && !for_nvcc) continue;
    if (candidate.standing == Standing::order) return {&candidate};
    ranked.push_back(&candidate);
  }
  const auto installed = std::stable_partition(
      ranked.begin(), ranked.end(),
      [](const auto* candidate) { return candidate->standing == Standing::hint; });
  std::stable_sort(installed, ranked.end(), [](const auto* a, const auto* b) {
    return std::tie(a->is_last_resort, a->thing.family, b->thing.version) <
           std::tie(b->is_last_resort, b->thing.family, a->thing.version);
  });
  return ranked;
}

}  // namespace

void check_compiler_orders(const Machine& machine) {
  const CompilerCandidate* first = nullptr;
  for (const auto& candidate : machine.compilers) {
    if (candidate.standing != Standing::order) continue;
    if (!candidate.failure.empty()) {
      throw Error(Failure::toolchain,
                  "the host compiler of " + candidate.origin.said() + " " + candidate.failure,
                  "correct " + candidate.origin.name + ", or remove it to let CudaOp choose");
    }
    if (first == nullptr) first = &candidate;
    if (first->thing.identity != candidate.thing.identity) {
      throw conflict(first->origin.said(), candidate.origin.said());
    }
  }
}

CompilerChoice select_host_compiler(const Request& request, const Toolkit* toolkit,
                                    const Machine& machine) {
  CompilerChoice choice;
  std::string fix;
  Strings passed_over;
  for (const auto* candidate : ranked_compilers(machine, toolkit != nullptr)) {
    const auto problem = objection(*candidate, request, toolkit, machine);
    if (!problem) {
      choice.compiler = candidate->thing;
      choice.only_for_nvcc = candidate->only_for_nvcc;
      choice.reason = candidate->is_last_resort ? "from cudaop fetch"
                      : candidate->standing == Standing::found
                          ? "the newest installed one that fits"
                      : candidate->is_default ? candidate->origin.name
                                              : "from " + candidate->origin.name;
      for (const auto& line : passed_over) {
        choice.warnings.push_back("passed over the host compiler " + line + "; using " +
                                  describe(choice.compiler));
      }
      return choice;
    }
    const std::string path = candidate->thing.path.string();
    if (std::ranges::any_of(choice.rejected,
                            [&](const auto& earlier) { return earlier.path == path; }))
      continue;
    choice.rejected.push_back(
        {Rejection::Kind::compiler, path, candidate->origin.name, problem->reason});
    const bool tried =
        toolkit != nullptr && failed_trial(candidate->thing, *toolkit, machine) != nullptr;
    // Nobody expects the default compiler to serve a cross build.
    if ((candidate->standing == Standing::hint && !(machine.cross && candidate->is_default)) ||
        tried)
      passed_over.push_back(choice.rejected.back().line());
    if (candidate->standing == Standing::order)
      fix = "remove " + candidate->origin.name + " to let CudaOp choose";
    if (fix.empty()) fix = problem->fix;
  }
  std::string reason =
      choice.rejected.empty() ? "there is no C++ compiler" : "no host compiler fits";
  for (const auto& rejection : choice.rejected) reason += "\n    " + rejection.line();
  if (fix.empty()) {
    fix = machine.cross
              ? "install a g++ for " + machine.cpu + ", and name it with CUDAOP_HOST_COMPILER"
              : fetch_command(compiler_download);
  }
  choice.problem = {reason, fix};
  return choice;
}

}  // namespace cudaop::core
