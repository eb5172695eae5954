#include "inspect/coverage.hpp"

namespace cudaop::core {

Coverage coverage_of(const FatbinGroups& groups, Arch gpu, const Version& driver) {
  if (groups.empty()) return {Coverage::Kind::machine_code, "as it holds no device code"};
  std::size_t total = 0;
  std::size_t failing = 0;
  bool by_ptx = false;
  std::string first_failure;
  for (const auto& group : groups) {
    total += group.count;
    if (any_runs_on(group.targets, gpu, Code::machine)) continue;
    const bool has_ptx = any_runs_on(group.targets, gpu, Code::ptx);
    if (has_ptx && !(driver.known() && driver < group.ptx_needs)) {
      by_ptx = true;
      continue;
    }
    if (failing == 0) {
      first_failure = describe(group.targets) +
                      (has_ptx ? ", whose PTX needs a driver for CUDA " +
                                     major_minor(group.ptx_needs) + ", not " + major_minor(driver)
                               : "");
    }
    failing += group.count;
  }
  if (failing == total)
    return {Coverage::Kind::none,
            "as it was built for " +
                (groups.size() == 1 ? first_failure : describe(all_targets(groups)))};
  if (failing > 0) {
    return {Coverage::Kind::partly,
            "in whole, as " + std::to_string(failing) + " of its " + std::to_string(total) +
                " CUDA files have their own architectures, such as " + first_failure};
  }
  if (by_ptx) return {Coverage::Kind::ptx, "by PTX, which the driver compiles on first use"};
  return {Coverage::Kind::machine_code, "by machine code"};
}

}  // namespace cudaop::core
