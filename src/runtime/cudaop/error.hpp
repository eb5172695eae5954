#pragma once

#include <stdexcept>
#include <string>

namespace cudaop {

/// What CudaOp throws. The text says what went wrong, then what to do about it.
class Error : public std::runtime_error {
 public:
  /// The values are the exit statuses of the cudaop tool.
  enum class Kind {
    system = 1,
    input = 2,
    toolchain = 3,
    compile = 4,
    compile_forbidden = 5,
    incompatible = 6,
    cache = 7,
  };

  Error(Kind kind, const std::string& cause, const std::string& fix = {})
      : std::runtime_error(fix.empty() ? cause : cause + "\nfix: " + fix),
        kind_(kind),
        cause_size_(static_cast<unsigned>(cause.size())) {}

  Kind kind() const noexcept { return kind_; }
  /// What went wrong.
  std::string cause() const { return std::string(what()).substr(0, cause_size_); }
  /// What to do about it; empty if nothing is known to help.
  std::string fix() const {
    const std::string text = what();
    const std::size_t start = cause_size_ + sizeof "\nfix: " - 1;
    return start < text.size() ? text.substr(start) : std::string();
  }

 private:
  Kind kind_;
  // Not two strings: ops built with any release throw this type in one process, so its size and
  // its destructor must stay as they are.
  unsigned cause_size_;
};

}  // namespace cudaop
