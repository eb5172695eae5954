#pragma once

#include "base/context.hpp"
#include "base/descriptor.hpp"
#include "run/job_budget.hpp"

namespace cudaop::core {

/// How many compilers to run at once: MAX_JOBS, else what the cores and the free memory allow.
std::size_t job_limit(std::int64_t bytes_a_job, const Context& context);

/// How many of the machine's cores no other process is running on at this moment.
std::size_t idle_cores(const Context& context);

/// One of the `limit` places that all of this user's CudaOp processes on the machine share, if one
/// is free. It is a name in the kernel, which is released when its holder ends in any way.
class JobSlot {
 public:
  explicit JobSlot(std::size_t limit);
  /// Asks again and again for as long as `wanted` says so.
  static JobSlot awaited(std::size_t limit, const std::function<bool()>& wanted);
  /// Waits for one if the context says so.
  static JobSlot for_compile(std::size_t limit, const Context& context);
  explicit operator bool() const { return static_cast<bool>(name_); }

  /// Lets the program that this process becomes go on holding it.
  void hand_over() const;

 private:
  Descriptor name_;
};

}  // namespace cudaop::core
