#include "run/module_id.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/descriptor.hpp"
#include "base/files.hpp"

namespace cudaop::core {
namespace {

/// A reader is given a link to its pipe, which later leads to a plain file.
Path link_to(const Path& pipe) { return pipe.string() + ".link"; }

}  // namespace

void ModuleId::writer_runs(bool running) {
  const std::lock_guard<std::mutex> lock(mutex_);
  writer_ = running ? Writer::runs : Writer::waits;
  changed_.notify_all();
}

void ModuleId::look_for_it() {
  const std::lock_guard<std::mutex> lock(mutex_);
  look();
}

void ModuleId::writer_has_ended() {
  const std::lock_guard<std::mutex> lock(mutex_);
  writer_ = Writer::ended;
  changed_.notify_all();
  look();
}

void ModuleId::look() {
  const std::string text = value_ ? "" : read_file(file_).value_or("");
  if (text.empty()) return;
  const Path copy = file_.string() + ".known";
  write_file(copy, text);
  for (const auto& pipe : unfed_) replace_link(link_to(pipe), copy);
  value_ = text;
  changed_.notify_all();
  feed();
}

void ModuleId::feed() {
  const auto is_fed = [&](const Path& pipe) {
    // This opens only while a reader is there.
    const Descriptor end(::open(pipe.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    return end && end.write_all(*value_);
  };
  unfed_.erase(std::remove_if(unfed_.begin(), unfed_.end(), is_fed), unfed_.end());
}

bool ModuleId::is_consistent() const {
  const std::lock_guard<std::mutex> lock(mutex_);
  return read_file(file_) == value_;
}

std::optional<std::string> ModuleId::value() const {
  const std::lock_guard<std::mutex> lock(mutex_);
  return value_;
}

bool ModuleId::await(bool early) {
  std::unique_lock<std::mutex> lock(mutex_);
  changed_.wait(lock, [&] {
    return value_ || writer_ == Writer::ended || (early && writer_ == Writer::runs);
  });
  return value_ || writer_ == Writer::runs;
}

Path ModuleId::offer() {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (value_) return file_.string() + ".known";
  const Path pipe = file_.string() + ".pipe" + std::to_string(offers_++);
  if (::mkfifo(pipe.c_str(), 0600) != 0 || ::symlink(pipe.c_str(), link_to(pipe).c_str()) != 0)
    return {};
  unfed_.push_back(pipe);
  return link_to(pipe);
}

bool ModuleId::attend() {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (value_) feed();
  return value_ || writer_ == Writer::runs;
}

}  // namespace cudaop::core
