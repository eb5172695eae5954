#pragma once

#include <unistd.h>

#include <cerrno>
#include <string_view>
#include <utility>

namespace cudaop::core {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int descriptor = -1) : descriptor_(descriptor) {}
  Descriptor(Descriptor&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~Descriptor() {
    const int saved = errno;
    close();
    errno = saved;
  }

  explicit operator bool() const { return descriptor_ >= 0; }
  int get() const { return descriptor_; }

  /// False if the system reports a delayed write error.
  bool close() { return descriptor_ < 0 || ::close(std::exchange(descriptor_, -1)) == 0; }

  bool write_all(std::string_view data) const {
    while (!data.empty()) {
      const auto count = ::write(descriptor_, data.data(), data.size());
      if (count < 0 && errno != EINTR) return false;
      if (count > 0) data.remove_prefix(static_cast<std::size_t>(count));
    }
    return true;
  }

 private:
  int descriptor_;
};

}  // namespace cudaop::core
