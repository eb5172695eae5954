#include "run/process_tree.hpp"

#include <csignal>

#include "run/resources.hpp"

namespace cudaop::core {
namespace {

std::string status_of_process(int id) {
  return read_file("/proc/" + std::to_string(id) + "/status").value_or("");
}

}  // namespace

void ProcessTree::find_members(int root) {
  members_.insert(root);
  // In the order of their starts, also where the ids have wrapped around.
  std::vector<int> ids;
  for (const auto& name : list_folder("/proc")) {
    if (const auto id = parse_integer(name)) ids.push_back(static_cast<int>(*id));
  }
  const Strings load = split(read_file("/proc/loadavg").value_or(""), " \n");
  const std::int64_t newest = load.empty() ? 0 : parse_integer(load.back()).value_or(0);
  std::sort(ids.begin(), ids.end(),
            [&](int a, int b) { return std::pair(a < root, a) < std::pair(b < root, b); });
  for (const int id : ids) {
    if ((id < root && (newest >= root || id > newest)) || members_.contains(id) ||
        strangers_.contains(id))
      continue;
    const auto parent = static_cast<int>(field_in(status_of_process(id), "PPid:").value_or(0));
    (members_.contains(parent) ? members_ : strangers_).insert(id);
  }
}

std::int64_t ProcessTree::measure(int root) {
  find_members(root);
  std::int64_t sum = 0;
  std::int64_t most = -1;
  for (auto id = members_.begin(); id != members_.end();) {
    const std::string status = status_of_process(*id);
    const std::int64_t resident = field_in(status, "VmRSS:").value_or(0);
    // The pages of files are shared, and give way.
    const std::int64_t files = field_in(status, "RssFile:").value_or(0);
    sum += 1024 * (resident - files);
    peak_ = std::max({peak_, sum, 1024 * (field_in(status, "VmHWM:").value_or(0) - files)});
    if (resident - files > most) {
      most = resident - files;
      largest_ = *id;
    }
    id = status.empty() ? members_.erase(id) : std::next(id);
  }
  return sum;
}

void ProcessTree::kill_largest() const {
  if (largest_ > 0) ::kill(largest_, SIGKILL);
}

}  // namespace cudaop::core
