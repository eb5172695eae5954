#include "run/jobs.hpp"

#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/files.hpp"

namespace cudaop::core {
namespace {

std::optional<std::int64_t> number_in(const Path& file, std::size_t word = 0) {
  const Strings words = split(read_file(file, 256).value_or(""), " \n");
  return word < words.size() ? parse_integer(words[word]) : std::nullopt;
}

std::int64_t field_in(const Path& file, const std::string& name, std::int64_t otherwise) {
  const std::string text = "\n" + read_file(file).value_or("");
  const auto words = pieces(line_after(text, "\n" + name).value_or(""), " \t");
  return words.empty() ? otherwise : parse_integer(words[0]).value_or(otherwise);
}

/// The process's control groups and all their parents, for both versions of the interface.
Paths control_groups(const std::string& root) {
  Paths groups;
  for (const auto& line : split(read_file(root + "/proc/self/cgroup").value_or(""), "\n")) {
    const auto rest = line_after(line, ":").value_or("");
    const std::string controllers(rest.substr(0, rest.find(':')));
    Path group = root + "/sys/fs/cgroup/" + controllers;
    groups.push_back(group);
    for (const auto& part : split(line_after(rest, ":").value_or(""), "/"))
      groups.push_back(group /= part);
  }
  return groups;
}

}  // namespace

std::int64_t bytes_to_compile(const Step& step) {
  // Compiling torch's headers takes about 2 GiB.
  return std::int64_t{has(step.command, "-DTORCH_API_INCLUDE_EXTENSION_H") ? 2560 : 1024} << 20;
}

JobSlot::JobSlot(std::size_t limit) {
  for (std::size_t slot = 0; slot < limit; ++slot) {
    // An abstract socket's name. Nothing listens on it, and no file is left behind.
    const std::string name =
        "cudaop-job-" + std::to_string(::geteuid()) + "-" + std::to_string(slot);
    sockaddr_un address{AF_UNIX, {}};
    name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
    Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) continue;
    name_ = std::move(socket);
    return;
  }
}

std::size_t idle_cores(const Environment& environment) {
  const Strings words = split(
      read_file(environment.get("CUDAOP_SYSTEM_ROOT").value_or("") + "/proc/loadavg").value_or(""),
      " /");
  const std::int64_t others = words.size() > 3 ? parse_integer(words[3]).value_or(1) - 1 : 0;
  return static_cast<std::size_t>(
      std::max<std::int64_t>(::sysconf(_SC_NPROCESSORS_ONLN) - others, 0));
}

std::size_t job_limit(std::int64_t bytes_a_job, const Environment& environment) {
  if (const auto jobs = environment.positive("MAX_JOBS")) return static_cast<std::size_t>(*jobs);
  const std::string root = environment.get("CUDAOP_SYSTEM_ROOT").value_or("");
  cpu_set_t allowed;
  std::int64_t cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : ::sysconf(_SC_NPROCESSORS_ONLN);
  std::int64_t memory =
      1024 * field_in(root + "/proc/meminfo", "MemAvailable:", std::int64_t{1} << 40);
  for (const auto& group : control_groups(root)) {
    for (const auto& [limit_file, used_file] :
         {std::pair("memory.max", "memory.current"),
          std::pair("memory.limit_in_bytes", "memory.usage_in_bytes")}) {
      const auto limit = number_in(group / limit_file);
      if (!limit) continue;
      // Cached files count as used, but give way.
      const auto cached = field_in(group / "memory.stat", "inactive_file ", 0) +
                          field_in(group / "memory.stat", "active_file ", 0);
      memory = std::min(memory, *limit - std::max<std::int64_t>(
                                             number_in(group / used_file).value_or(0) - cached, 0));
    }
    const auto quota =
        number_in(group / "cpu.max").value_or(number_in(group / "cpu.cfs_quota_us").value_or(0));
    const auto period = number_in(group / "cpu.max", 1)
                            .value_or(number_in(group / "cpu.cfs_period_us").value_or(0));
    if (quota > 0 && period > 0) cores = std::min(cores, (quota + period - 1) / period);
  }
  return static_cast<std::size_t>(std::max<std::int64_t>(std::min(cores, memory / bytes_a_job), 1));
}

}  // namespace cudaop::core
