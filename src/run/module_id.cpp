#include "run/module_id.hpp"

#include "base/files.hpp"

namespace cudaop::core {

void ModuleId::look_for_it() {
  const std::lock_guard<std::mutex> lock(mutex_);
  const std::string text = value_ ? "" : read_file(file_).value_or("");
  if (text.empty()) return;
  write_file(file_for_readers(), text);
  value_ = text;
  changed_.notify_all();
}

void ModuleId::writer_has_ended() {
  const std::lock_guard<std::mutex> lock(mutex_);
  ended_ = true;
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

bool ModuleId::await() {
  std::unique_lock<std::mutex> lock(mutex_);
  changed_.wait(lock, [&] { return value_ || ended_; });
  return value_.has_value();
}

bool ModuleId::rules_out(const Path& file) const {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (!value_) return ended_;
  const std::string own = read_file(file).value_or("");
  // A process id has at most seven digits, and a hash eight.
  const std::string last = value_->substr(value_->rfind('_') + 1);
  return own.empty() ? last.size() < 8 && parse_integer(last) : own != *value_;
}

}  // namespace cudaop::core
