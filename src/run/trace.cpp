#include "run/trace.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>

#include "base/descriptor.hpp"
#include "base/json.hpp"
#include "run/shared_budget.hpp"

namespace cudaop::core {
namespace {

constexpr std::string_view start_of_trace = "{\"traceEvents\":[\n";
constexpr std::string_view end_of_trace = "\n]}\n";

bool has_at(const Descriptor& file, off_t offset, std::string_view expected) {
  std::string found(expected.size(), '\0');
  return ::pread(file.get(), found.data(), found.size(), offset) > 0 && found == expected;
}

/// False if the file cannot be written, or holds something else.
bool add_event(const Path& path, const std::string& event) {
  const Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file) return false;
  ::flock(file.get(), LOCK_EX);
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  const off_t end = size - static_cast<off_t>(end_of_trace.size());
  const bool is_trace = has_at(file, 0, start_of_trace) && has_at(file, end, end_of_trace);
  if (is_trace) ::lseek(file.get(), end, SEEK_SET);
  const std::string text =
      std::string(is_trace ? ",\n" : start_of_trace) + event + std::string(end_of_trace);
  const bool written = (is_trace || size == 0) && file.write_all(text);
  ::flock(file.get(), LOCK_UN);
  return written;
}

}  // namespace

void trace_job(const Job& job, const FinishedJob& finished, const Context& context) {
  const auto file = context.environment.get("CUDAOP_TRACE");
  if (!file) return;
  const std::int64_t microseconds = 1000 * finished.cost.milliseconds;
  const Json event = {
      {"name", job.label},
      {"cat", job.pass},
      {"ph", "X"},
      {"ts", 1000 * milliseconds_since_boot() - microseconds},
      {"dur", microseconds},
      {"pid", ::getpid()},
      {"tid", ::syscall(SYS_gettid)},
      {"args", {{"peak bytes", finished.cost.bytes}, {"succeeded", finished.outcome.ok()}}}};
  if (!add_event(*file, event.dump(-1, ' ', false, Json::error_handler_t::replace))) {
    context.log.warning(
        "CUDAOP_TRACE=" + *file +
        " cannot be written, or is no trace; name a new file in a folder that is there");
  }
}

}  // namespace cudaop::core
