#pragma once

#include <cstdint>

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "command/step.hpp"

namespace cudaop::core {

/// How many compilers to run at once: MAX_JOBS, else what the cores and the free memory allow, also
/// within this process's control groups.
std::size_t job_limit(std::int64_t bytes_a_job, const Environment& environment);

/// What one compiler is expected to need.
std::int64_t bytes_to_compile(const Step& step);

/// One of the `limit` places that all of this user's CudaOp processes on the machine share, if one
/// is free. It is a name in the kernel, which is released when its holder ends in any way.
class JobSlot {
 public:
  explicit JobSlot(std::size_t limit);
  explicit operator bool() const { return static_cast<bool>(name_); }

 private:
  Descriptor name_;
};

/// How many of the machine's cores no other process is running on at this moment.
std::size_t idle_cores(const Environment& environment);

}  // namespace cudaop::core
