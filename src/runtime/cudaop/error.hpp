#pragma once

#include <stdexcept>
#include <string>

namespace cudaop {

/// What every function of these headers throws. The text names the cause and the remedy.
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

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  Kind kind() const noexcept { return kind_; }

 private:
  Kind kind_;
};

}  // namespace cudaop
