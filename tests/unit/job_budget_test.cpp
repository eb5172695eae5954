#include "run/job_budget.hpp"

#include <gmock/gmock.h>

#include "in_memory.hpp"

namespace cudaop::core {
namespace {

constexpr std::int64_t gib = std::int64_t{1} << 30;

/// Of a machine with 64 cores and 32 GiB free.
Resources resources_with(Files files) {
  files["/proc/meminfo"] = "MemTotal: 99999999 kB\nMemAvailable:   33554432 kB\n";
  return available_resources(64, reader_of(files));
}

TEST(JobBudget, WithoutLimitsTheMachineCounts) {
  const Resources resources = resources_with({{"/proc/self/cgroup", "0::/\n"},
                                              {"/sys/fs/cgroup/memory.max", "max\n"},
                                              {"/sys/fs/cgroup/cpu.max", "max 100000\n"}});
  EXPECT_EQ(resources.cores, 64);
  EXPECT_EQ(resources.memory, 32 * gib);
}

TEST(JobBudget, TheTightestControlGroupCounts) {
  const Resources resources = resources_with({
      {"/proc/self/cgroup", "0::/pod/job\n"},
      {"/sys/fs/cgroup/pod/cpu.max", "250000 100000\n"},
      {"/sys/fs/cgroup/pod/memory.max", std::to_string(16 * gib)},
      {"/sys/fs/cgroup/pod/job/memory.max", std::to_string(8 * gib)},
      {"/sys/fs/cgroup/pod/job/memory.current", std::to_string(5 * gib)},
      {"/sys/fs/cgroup/pod/job/memory.stat",
       "inactive_file " + std::to_string(2 * gib) + "\nactive_file " + std::to_string(gib) + "\n"},
  });
  EXPECT_EQ(resources.cores, 3);
  EXPECT_EQ(resources.memory, 6 * gib);
}

TEST(JobBudget, TheOlderControlGroupsCountToo) {
  const Resources resources = resources_with({
      {"/proc/self/cgroup", "5:memory:/job\n4:cpu,cpuacct:/job\n"},
      {"/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
      {"/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
      {"/sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "400000\n"},
      {"/sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n"},
      {"/sys/fs/cgroup/memory/job/memory.limit_in_bytes", std::to_string(4 * gib)},
      {"/sys/fs/cgroup/memory/job/memory.usage_in_bytes", std::to_string(gib)},
  });
  EXPECT_EQ(resources.cores, 4);
  EXPECT_EQ(resources.memory, 3 * gib);
}

TEST(JobBudget, MemoryOrCoresRunOutFirst) {
  const auto jobs = [](const Resources& resources, const std::string& line) {
    return jobs_within(resources, bytes_to_compile(parsed(line).compile.value()));
  };
  EXPECT_EQ(jobs({4, 10 * gib}, "nvcc -c op.cu"), 4U);
  EXPECT_EQ(jobs({64, 10 * gib}, "nvcc -c op.cu"), 10U);
  EXPECT_EQ(jobs({64, 10 * gib}, "nvcc -c op.cu -DTORCH_API_INCLUDE_EXTENSION_H"), 4U);
  EXPECT_EQ(jobs({64, -gib}, "nvcc -c op.cu"), 1U);
}

TEST(JobBudget, OtherProcessesTakeCores) {
  EXPECT_EQ(idle_cores(16, "0.5 0.4 0.3 1/200 999\n"), 16U);
  EXPECT_EQ(idle_cores(16, "0.5 0.4 0.3 7/200 999\n"), 10U);
  EXPECT_EQ(idle_cores(16, "0.5 0.4 0.3 70/200 999\n"), 0U);
  EXPECT_EQ(idle_cores(16, ""), 16U);
}

}  // namespace
}  // namespace cudaop::core
