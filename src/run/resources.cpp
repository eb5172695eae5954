#include "run/resources.hpp"

namespace cudaop::core {
namespace {

std::optional<std::int64_t> number_in(const ReadFile& read, const Path& file,
                                      std::size_t word = 0) {
  const Strings words = split(read(file).value_or(""), " \n");
  return word < words.size() ? parse_integer(words[word]) : std::nullopt;
}

/// The process's control groups and all their parents, for both versions of the interface.
Paths control_groups(const ReadFile& read, const std::string& controller) {
  Paths groups;
  for (const auto& line : split(read("/proc/self/cgroup").value_or(""), "\n")) {
    const auto rest = line_after(line, ":").value_or("");
    const std::string controllers(rest.substr(0, rest.find(':')));
    if (!controllers.empty() && !has(split(controllers, ","), controller)) continue;
    Path group = Path("/sys/fs/cgroup") / controllers;
    groups.push_back(group);
    for (const auto& part : split(line_after(rest, ":").value_or(""), "/"))
      groups.push_back(group /= part);
  }
  return groups;
}

}  // namespace

std::optional<std::int64_t> field_in(const std::string& text, const std::string& name) {
  const std::string lines = "\n" + text;
  const auto words = pieces(line_after(lines, "\n" + name).value_or(""), " \t");
  return words.empty() ? std::nullopt : parse_integer(words[0]);
}

Memory available_memory(const ReadFile& read) {
  constexpr std::int64_t unknown_kib = std::int64_t{1} << 40;
  const std::string machine = read("/proc/meminfo").value_or("");
  Memory memory{1024 * field_in(machine, "MemAvailable:").value_or(unknown_kib),
                1024 * field_in(machine, "MemTotal:").value_or(unknown_kib)};
  for (const auto& group : control_groups(read, "memory")) {
    for (const auto& [limit_file, used_file] :
         {std::pair("memory.max", "memory.current"), std::pair("memory.high", "memory.current"),
          std::pair("memory.limit_in_bytes", "memory.usage_in_bytes")}) {
      const auto limit = number_in(read, group / limit_file);
      if (!limit || *limit > 1024 * unknown_kib) continue;
      // Cached files count as used, but give way. In version 1, only "total_" includes subgroups.
      const std::string figures = read(group / "memory.stat").value_or("");
      std::int64_t used = number_in(read, group / used_file).value_or(0);
      for (const std::string name : {"inactive_file ", "active_file "})
        used -= field_in(figures, "total_" + name).value_or(field_in(figures, name).value_or(0));
      memory.free = std::min(memory.free, *limit - std::max<std::int64_t>(used, 0));
      if (*limit < memory.total) memory = {memory.free, *limit, group};
    }
  }
  return memory;
}

std::int64_t available_cores(std::int64_t cores, const ReadFile& read) {
  for (const auto& group : control_groups(read, "cpu")) {
    const auto quota = number_in(read, group / "cpu.max")
                           .value_or(number_in(read, group / "cpu.cfs_quota_us").value_or(0));
    const auto period = number_in(read, group / "cpu.max", 1)
                            .value_or(number_in(read, group / "cpu.cfs_period_us").value_or(0));
    if (quota > 0 && period > 0) cores = std::min(cores, (quota + period - 1) / period);
  }
  return cores;
}

std::int64_t available_processes(std::int64_t processes, const ReadFile& read) {
  for (const auto& group : control_groups(read, "pids"))
    processes = std::min(processes, number_in(read, group / "pids.max").value_or(processes));
  return processes;
}

}  // namespace cudaop::core
