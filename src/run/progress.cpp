#include "run/progress.hpp"

#include "run/claim.hpp"

namespace cudaop::core {

Progress::~Progress() {
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    done_ = true;
  }
  wake_.notify_all();
  if (reporter_.joinable()) reporter_.join();
}

void Progress::started(const std::string& label) {
  const std::lock_guard<std::mutex> lock(mutex_);
  add_once(running_, label);
  if (reporter_.joinable() || processes_are_scarce(context_)) return;
  try {
    reporter_ = std::thread([this] { report_until_done(); });
  } catch (
      const std::system_error&) {  // NOLINT(bugprone-empty-catch): the build goes on in silence.
  }
}

void Progress::finished(const std::string& label) {
  const std::lock_guard<std::mutex> lock(mutex_);
  std::erase(running_, label);
  ++finished_;
}

void Progress::report_until_done() {
  using std::chrono::seconds;
  const auto start = std::chrono::steady_clock::now();
  std::unique_lock<std::mutex> lock(mutex_);
  for (seconds elapsed(4); !wake_.wait_until(lock, start + elapsed, [this] { return done_; });
       elapsed += seconds(15)) {
    if (running_.empty()) continue;
    context_.log.note("building " + op_ + ": " + join(running_, ", ") + " (" +
                      std::to_string(finished_) + " of " + std::to_string(steps_) +
                      " steps done, " + std::to_string(elapsed.count()) + " s)");
  }
}

}  // namespace cudaop::core
