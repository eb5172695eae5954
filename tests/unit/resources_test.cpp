#include "run/resources.hpp"

#include <gmock/gmock.h>

#include "in_memory.hpp"

namespace cudaop::core {
namespace {

constexpr std::int64_t gib = std::int64_t{1} << 30;

struct Allowed {
  std::int64_t cores;
  std::int64_t memory;
};

/// Of a machine with 64 cores and 32 GiB free.
Allowed resources_with(Files files) {
  files["/proc/meminfo"] = "MemTotal: 99999999 kB\nMemAvailable:   33554432 kB\n";
  return {available_cores(64, reader_of(files)), available_memory(reader_of(files)).free};
}

TEST(Resources, WithoutLimitsTheMachineCounts) {
  const Allowed resources = resources_with({{"/proc/self/cgroup", "0::/\n"},
                                            {"/sys/fs/cgroup/memory.max", "max\n"},
                                            {"/sys/fs/cgroup/cpu.max", "max 100000\n"}});
  EXPECT_EQ(resources.cores, 64);
  EXPECT_EQ(resources.memory, 32 * gib);
}

TEST(Resources, TheTightestControlGroupCounts) {
  const Allowed resources = resources_with({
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

TEST(Resources, TheOlderControlGroupsCountToo) {
  const Allowed resources = resources_with({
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

TEST(Resources, CachedFilesOfOlderSubgroupsGiveWay) {
  const std::string group = "/sys/fs/cgroup/memory/job/memory.";
  const Allowed resources = resources_with({
      {"/proc/self/cgroup", "5:memory:/job/step\n"},
      {group + "limit_in_bytes", std::to_string(8 * gib)},
      {group + "usage_in_bytes", std::to_string(7 * gib)},
      {group + "stat", "inactive_file 0\nactive_file 0\ntotal_inactive_file " +
                           std::to_string(4 * gib) + "\ntotal_active_file " +
                           std::to_string(2 * gib) + "\n"},
  });
  EXPECT_EQ(resources.memory, 7 * gib);
}

TEST(Resources, GroupsLimitProcesses) {
  const Files files = {{"/proc/self/cgroup", "0::/job\n"},
                       {"/sys/fs/cgroup/pids.max", "max\n"},
                       {"/sys/fs/cgroup/job/pids.max", "20\n"}};
  EXPECT_EQ(available_processes(100, reader_of(files)), 20);
  EXPECT_EQ(available_processes(10, reader_of(files)), 10);
}

}  // namespace
}  // namespace cudaop::core
