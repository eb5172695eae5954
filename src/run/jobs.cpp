#include "run/jobs.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace cudaop::core {
namespace {

ReadFile system_files(const Context& context) {
  return [root = context.environment.get("CUDAOP_SYSTEM_ROOT").value_or("")](const Path& file) {
    return read_file(root + file.string());
  };
}

}  // namespace

std::size_t job_limit(std::int64_t bytes_a_job, const Context& context) {
  if (const auto jobs = context.positive("MAX_JOBS")) return static_cast<std::size_t>(*jobs);
  cpu_set_t allowed;
  const std::int64_t cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                 ? CPU_COUNT(&allowed)
                                 : ::sysconf(_SC_NPROCESSORS_ONLN);
  return jobs_within(available_resources(cores, system_files(context)), bytes_a_job);
}

std::size_t idle_cores(const Context& context) {
  return idle_cores(::sysconf(_SC_NPROCESSORS_ONLN),
                    system_files(context)("/proc/loadavg").value_or(""));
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

JobSlot JobSlot::awaited(std::size_t limit, const std::function<bool()>& wanted) {
  for (;;) {
    JobSlot slot(limit);
    // Where no socket can be made, no slot will ever be free.
    if (slot || limit == 0 || errno != EADDRINUSE || !wanted()) return slot;
    ::poll(nullptr, 0, 25);
    throw_if_interrupted();
  }
}

JobSlot JobSlot::for_compile(std::size_t limit, const Context& context) {
  return awaited(limit, [&] { return context.waits_for_jobs; });
}

void JobSlot::hand_over() const { ::fcntl(name_.get(), F_SETFD, 0); }

}  // namespace cudaop::core
