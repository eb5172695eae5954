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
      : std::runtime_error(fix.empty() ? cause : cause + "\nfix: " + fix), kind_(kind) {}

  Kind kind() const noexcept { return kind_; }

 private:
  Kind kind_;
};

}  // namespace cudaop
