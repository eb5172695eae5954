#pragma once

#include "base/context.hpp"
#include "run/job_budget.hpp"
#include "run/jobserver.hpp"

namespace cudaop::core {

/// How many compilers to run at once, memory aside: MAX_JOBS or else the cores, and no more than
/// the limit of processes allows.
std::size_t job_limit(const Context& context);
bool processes_are_scarce(const Context& context);
/// Whether fewer jobs run or wait than the limit allows.
bool has_idle_core(const Context& context);

/// A place in the budget, and in that of Make or Ninja.
class HeldClaim {
 public:
  /// Waits for its turn. Of `wanted`, the expectation, `guessed` and `alone` count.
  HeldClaim(const Claim& wanted, std::int64_t expected_milliseconds, const Context& context);
  HeldClaim(const HeldClaim&) = delete;
  HeldClaim& operator=(const HeldClaim&) = delete;
  ~HeldClaim() { release(); }

  /// To be called several times a second. False if the job must stop, since memory is running out.
  bool renew(std::int64_t used_bytes);
  /// Lets the other jobs learn from this one.
  void report(std::int64_t peak_bytes, bool ran_out);

 private:
  bool try_to_start(Budget& budget, std::int64_t first_limit, std::int64_t further_limit);
  void enter(Budget& budget);
  void release();

  Claim claim_;
  AskMemory ask_;
  std::string budget_;
  Jobserver jobserver_;
  bool is_first_ = false;
  std::optional<char> token_;
};

}  // namespace cudaop::core
