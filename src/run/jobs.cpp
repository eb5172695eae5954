#include "run/jobs.hpp"

#include <csignal>

#include "run/claim.hpp"
#include "run/process_tree.hpp"
#include "run/shared_budget.hpp"
#include "run/trace.hpp"

namespace cudaop::core {
namespace {

/// Set for a compiler, so that a CudaOp below it does not wait for the place that it is in.
constexpr const char* within_job = "CUDAOP_WITHIN_JOB";
constexpr std::int64_t sampling_ms = 100;

/// Whether the line quotes the user's source, or is about a place in it, as "op.c:3:" or
/// "op.cu(3):".
bool is_about_source(std::string_view line) {
  for (std::size_t at = 1; at < line.size(); ++at) {
    if (!is_digit(line[at]) || !contains(":(", line.substr(at - 1, 1))) continue;
    const std::string_view rest =
        line.substr(std::min(line.find_first_not_of("0123456789", at), line.size()));
    if (starts_with(rest, ":") || starts_with(rest, "):")) return true;
  }
  return line[0] == ' ';
}

bool says_any(const Outcome& outcome, const Strings& signs) {
  for (const auto line : pieces(outcome.err, "\r\n")) {
    for (const auto& sign : signs) {
      if (contains(line, sign) && !is_about_source(line)) return true;
    }
  }
  return false;
}

struct Attempt {
  FinishedJob job;
  bool ran_out = false;
};

Attempt attempt(Process process, const Job& job, const Claim& wanted, std::int64_t milliseconds,
                const Context& context) {
  std::optional<HeldClaim> claim;
  if (!context.environment.get(within_job)) claim.emplace(wanted, milliseconds, context);
  ProcessTree tree;
  const std::int64_t started = milliseconds_since_boot();
  std::int64_t sampled = started - sampling_ms / 2;
  bool unwanted = false;
  bool stopped = false;
  process.environment.variables[within_job] = "1";
  process.while_running = [&](int id) {
    unwanted = unwanted || (job.goes_on && !job.goes_on());
    if (unwanted) ::kill(id, SIGKILL);
    if (milliseconds_since_boot() < sampled + sampling_ms) return;
    sampled = milliseconds_since_boot();
    const std::int64_t used = tree.measure(id);
    if (!claim || claim->renew(used)) return;
    stopped = true;
    tree.kill_largest();
  };
  Attempt result;
  const Outcome& outcome = result.job.outcome = context.run(process);
  result.job.cost = {milliseconds_since_boot() - started, tree.peak()};
  trace_job(job, result.job, context);
  result.ran_out = claim && !unwanted && !outcome.ok() &&
                   (stopped || was_killed(outcome) || lacked_processes(outcome));
  if (claim) claim->report(tree.peak(), result.ran_out);
  return result;
}

}  // namespace

FinishedJob run_job(Process process, const Job& job, CostHistory& history, const Context& context) {
  const auto known = history.of(job.pass);
  Claim wanted;
  wanted.guessed = !known;
  wanted.expected_bytes = known ? known->bytes + known->bytes / 16 : job.guessed_bytes;
  const std::int64_t milliseconds =
      (known ? known->milliseconds : unmeasured_milliseconds) + job.milliseconds_after;
  Attempt last = attempt(process, job, wanted, milliseconds, context);
  if (last.ran_out) {
    context.announce((lacked_processes(last.job.outcome) ? "no process was to be had for "
                                                         : "memory ran out for ") +
                     job.label + "; running it again alone");
    wanted.alone = true;
    last = attempt(std::move(process), job, wanted, milliseconds, context);
  }
  if (last.job.outcome.ok()) history.remember(job.pass, last.job.cost);
  return std::move(last.job);
}

bool add_job(FinishedJob& whole, const FinishedJob& next) {
  Outcome& outcome = whole.outcome;
  outcome = {next.outcome.end, next.outcome.code, outcome.out + next.outcome.out,
             outcome.err + next.outcome.err};
  whole.cost.add(next.cost);
  return outcome.ok();
}

bool was_killed(const Outcome& outcome) {
  // The bare word is what the shell behind nvcc says.
  return (outcome.end == Outcome::End::signalled && outcome.code == SIGKILL) ||
         (outcome.end == Outcome::End::exited && outcome.code == 128 + SIGKILL) ||
         has(pieces(outcome.err, "\r\n"), "Killed") ||
         says_any(outcome,
                  {"Killed signal terminated program", "internal compiler error: Killed (program",
                   "unable to execute command: Killed", "terminated with signal 9",
                   "died due to signal 9"});
}

bool lacked_processes(const Outcome& outcome) {
  return (outcome.end == Outcome::End::not_started && outcome.code == EAGAIN) ||
         says_any(outcome, {"fork: Resource temporarily unavailable",
                            "spawn: Resource temporarily unavailable",
                            "spawnp: Resource temporarily unavailable", "Cannot fork"});
}

}  // namespace cudaop::core
