#include "run/module_id.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "base/files.hpp"

namespace cudaop::core {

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
  if (is_offered_) replace_link(link(), copy);
  value_ = text;
  changed_.notify_all();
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
  const Path pipe = file_.string() + ".pipe";
  is_offered_ = is_offered_ ||
                (::mkfifo(pipe.c_str(), 0600) == 0 && ::symlink(pipe.c_str(), link().c_str()) == 0);
  return is_offered_ ? link() : Path();
}

bool ModuleId::is_out_of_reach() const {
  const std::lock_guard<std::mutex> lock(mutex_);
  return !value_ && writer_ != Writer::runs;
}

}  // namespace cudaop::core
