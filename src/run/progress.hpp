#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/context.hpp"

namespace cudaop::core {

/// Says what a build is doing once it has taken a few seconds, and again from time to time.
class Progress {
 public:
  Progress(std::string op, std::size_t steps, const Context& context)
      : op_(std::move(op)), steps_(steps), context_(context) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// A tool has started. A build that starts none stays silent, and starts no thread.
  void started(const std::string& label);
  void finished(const std::string& label);

 private:
  void report_until_done();

  std::string op_;
  std::size_t steps_;
  const Context& context_;
  std::size_t finished_ = 0;
  Strings running_;
  bool done_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::thread reporter_;
};

}  // namespace cudaop::core
