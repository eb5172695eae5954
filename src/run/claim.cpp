#include "run/claim.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/resource.h>

#include <atomic>

#include "base/hash.hpp"
#include "run/shared_budget.hpp"

namespace cudaop::core {
namespace {

/// A thread of ours, nvcc, a shell, gcc, the program that works, and some for the build tool.
constexpr std::int64_t processes_a_job = 8;

/// Whether this process is using the one job that its caller has counted. Guarded by the budget.
bool first_is_taken = false;

std::string system_root(const Context& context) {
  return context.environment.get("CUDAOP_SYSTEM_ROOT").value_or("");
}

ReadFile system_files(const Context& context) {
  return
      [root = system_root(context)](const Path& file) { return read_file(root + file.string()); };
}

std::string budget_name(const Context& context) {
  const Path group = available_memory(system_files(context)).group;
  return hash_list({system_root(context), group.string()}).substr(0, 16);
}

std::int64_t jobs_by_processes(const Context& context) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  if (::geteuid() != 0) ::getrlimit(RLIMIT_NPROC, &limit);
  const auto own = static_cast<std::int64_t>(std::min<rlim_t>(limit.rlim_cur, INT32_MAX));
  return std::max<std::int64_t>(available_processes(own, system_files(context)) / processes_a_job,
                                1);
}

}  // namespace

std::size_t job_limit(const Context& context) {
  static const std::int64_t limit = [&] {
    cpu_set_t allowed;
    const std::int64_t cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                   ? CPU_COUNT(&allowed)
                                   : ::sysconf(_SC_NPROCESSORS_ONLN);
    return std::min(
        context.positive("MAX_JOBS").value_or(available_cores(cores, system_files(context))),
        jobs_by_processes(context));
  }();
  return static_cast<std::size_t>(limit);
}

bool processes_are_scarce(const Context& context) { return jobs_by_processes(context) < 2; }

bool has_idle_core(const Context& context) {
  std::size_t jobs = 0;
  with_budget(budget_name(context), [&](Budget& budget) { jobs = budget.claims.size(); });
  return jobs < job_limit(context);
}

HeldClaim::HeldClaim(const Claim& wanted, std::int64_t expected_milliseconds,
                     const Context& context)
    : claim_(wanted),
      ask_([read = system_files(context)] { return available_memory(read); }),
      budget_(budget_name(context)),
      jobserver_(context.environment) {
  static std::atomic<std::uint32_t> count{0};
  claim_.process = ::getpid();
  claim_.id = static_cast<std::uint64_t>(claim_.process) << 32U | count++;
  claim_.rank = milliseconds_since_boot() - expected_milliseconds;
  const std::int64_t limit = claim_.setting = static_cast<std::int64_t>(job_limit(context));
  // Otherwise whoever started us has counted the cores, and may know of other machines.
  const bool counts_all = context.waits_for_jobs || context.environment.get("MAX_JOBS");
  const std::int64_t first_limit = counts_all ? limit : jobs_by_processes(context);
  try {
    for (bool started = false; !started;) {
      throw_if_interrupted();
      std::size_t others = 0;
      with_budget(budget_, [&](Budget& budget) {
        started = try_to_start(budget, first_limit, limit);
        others = budget.claims.size();
      });
      if (!started)
        ::poll(nullptr, 0, static_cast<int>(std::min<std::size_t>(4 + others / 2, 100)));
    }
  } catch (...) {
    release();
    throw;
  }
}

bool HeldClaim::try_to_start(Budget& budget, std::int64_t first_limit, std::int64_t further_limit) {
  const bool needs_token = first_is_taken && jobserver_;
  claim_.limit = !first_is_taken                          ? first_limit
                 : needs_token && !jobserver_.has_token() ? 0
                                                          : further_limit;
  enter(budget);
  if (!may_start(budget, claim_.id, ask_)) return false;
  if (needs_token) token_ = jobserver_.take();
  if (needs_token && !token_) return false;
  is_first_ = !std::exchange(first_is_taken, true);
  claim_.started = milliseconds_since_boot();
  enter(budget);
  return true;
}

void HeldClaim::enter(Budget& budget) {
  claim_.last_seen = milliseconds_since_boot();
  for (Claim& claim : budget.claims) {
    if (claim.id != claim_.id) continue;
    claim = claim_;
    return;
  }
  budget.claims.push_back(claim_);
}

bool HeldClaim::renew(std::int64_t used_bytes) {
  claim_.used_bytes = used_bytes;
  bool stops = false;
  with_budget(budget_, [&](Budget& budget) {
    enter(budget);
    stops = must_stop(budget, claim_.id, claim_.last_seen, ask_);
    if (stops) budget.last_stop = claim_.last_seen;
  });
  return !stops;
}

void HeldClaim::report(std::int64_t peak_bytes, bool ran_out) {
  with_budget(budget_, [&](Budget& budget) {
    if (!ran_out && budget.least_guess == 0) return;
    budget.least_guess = std::max(budget.least_guess, peak_bytes);
    for (const Claim& claim : budget.claims)
      budget.least_guess = std::max(budget.least_guess, claim.used_bytes);
  });
}

void HeldClaim::release() {
  if (token_) jobserver_.give_back(*token_);
  with_budget(budget_, [&](Budget& budget) {
    if (is_first_) first_is_taken = false;
    auto& claims = budget.claims;
    std::erase_if(claims, [&](const Claim& claim) { return claim.id == claim_.id; });
  });
}

}  // namespace cudaop::core
