#pragma once

#include "base/context.hpp"
#include "cache/costs.hpp"
#include "run/job_budget.hpp"

namespace cudaop::core {

/// What the budget needs to know of one run of a compiler, a pass or a linker.
struct Job {
  /// The file's name, for people.
  std::string label;
  /// Its name in the history.
  std::string pass;
  std::int64_t guessed_bytes = usual_job_bytes;
  /// How long the work takes that has to wait for it.
  std::int64_t milliseconds_after = 0;
  /// Called every few milliseconds. If it returns false, the job is killed and waits no more.
  std::function<bool()> goes_on = {};
};

struct FinishedJob {
  Outcome outcome;
  Cost cost;
};

/// Runs the process when the budget has room for it, and measures it. If it is killed for want of
/// memory or finds no process to be had, it runs once more, alone.
FinishedJob run_job(Process process, const Job& job, CostHistory& history, const Context& context);

/// Adds a job that came after those of `whole`, and tells whether it has succeeded.
bool add_job(FinishedJob& whole, const FinishedJob& next);

/// What a job that was never measured is taken to last.
constexpr std::int64_t unmeasured_milliseconds = 30'000;

// Of a compiler that failed: whether it, or a program that it ran, was killed, or could not fork.
bool was_killed(const Outcome& outcome);
bool lacked_processes(const Outcome& outcome);

}  // namespace cudaop::core
