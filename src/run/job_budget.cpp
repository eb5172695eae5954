#include "run/job_budget.hpp"

namespace cudaop::core {
namespace {

std::optional<std::int64_t> number_in(const ReadFile& read, const Path& file,
                                      std::size_t word = 0) {
  const Strings words = split(read(file).value_or(""), " \n");
  return word < words.size() ? parse_integer(words[word]) : std::nullopt;
}

std::int64_t field_in(const ReadFile& read, const Path& file, const std::string& name,
                      std::int64_t otherwise) {
  const std::string text = "\n" + read(file).value_or("");
  const auto words = pieces(line_after(text, "\n" + name).value_or(""), " \t");
  return words.empty() ? otherwise : parse_integer(words[0]).value_or(otherwise);
}

/// The process's control groups and all their parents, for both versions of the interface.
Paths control_groups(const ReadFile& read) {
  Paths groups;
  for (const auto& line : split(read("/proc/self/cgroup").value_or(""), "\n")) {
    const auto rest = line_after(line, ":").value_or("");
    const std::string controllers(rest.substr(0, rest.find(':')));
    Path group = Path("/sys/fs/cgroup") / controllers;
    groups.push_back(group);
    for (const auto& part : split(line_after(rest, ":").value_or(""), "/"))
      groups.push_back(group /= part);
  }
  return groups;
}

}  // namespace

Resources available_resources(std::int64_t cores, const ReadFile& read) {
  std::int64_t memory =
      1024 * field_in(read, "/proc/meminfo", "MemAvailable:", std::int64_t{1} << 40);
  for (const auto& group : control_groups(read)) {
    for (const auto& [limit_file, used_file] :
         {std::pair("memory.max", "memory.current"),
          std::pair("memory.limit_in_bytes", "memory.usage_in_bytes")}) {
      const auto limit = number_in(read, group / limit_file);
      if (!limit) continue;
      // Cached files count as used, but give way.
      const auto cached = field_in(read, group / "memory.stat", "inactive_file ", 0) +
                          field_in(read, group / "memory.stat", "active_file ", 0);
      memory = std::min(memory,
                        *limit - std::max<std::int64_t>(
                                     number_in(read, group / used_file).value_or(0) - cached, 0));
    }
    const auto quota = number_in(read, group / "cpu.max")
                           .value_or(number_in(read, group / "cpu.cfs_quota_us").value_or(0));
    const auto period = number_in(read, group / "cpu.max", 1)
                            .value_or(number_in(read, group / "cpu.cfs_period_us").value_or(0));
    if (quota > 0 && period > 0) cores = std::min(cores, (quota + period - 1) / period);
  }
  return {cores, memory};
}

std::int64_t bytes_to_compile(const Compile& compile) {
  // Compiling torch's headers takes about 2 GiB.
  return std::int64_t{defines(compile, "TORCH_API_INCLUDE_EXTENSION_H") ? 2560 : 1024} << 20;
}

std::size_t jobs_within(const Resources& resources, std::int64_t bytes_a_job) {
  return static_cast<std::size_t>(
      std::max<std::int64_t>(std::min(resources.cores, resources.memory / bytes_a_job), 1));
}

std::size_t idle_cores(std::int64_t cores, std::string_view load_average) {
  const Strings words = split(load_average, " /");
  const std::int64_t others = words.size() > 3 ? parse_integer(words[3]).value_or(1) - 1 : 0;
  return static_cast<std::size_t>(std::max<std::int64_t>(cores - others, 0));
}

}  // namespace cudaop::core
