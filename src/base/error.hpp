#pragma once

#include <stdexcept>
#include <string>

namespace cudaop {

/// The kind of an error. The values are the tool's exit statuses, which clients rely on.
enum class Failure {
  system = 1,
  input = 2,
  toolchain = 3,
  compile = 4,
  compile_forbidden = 5,
  incompatible = 6,
  cache = 7,
};

/// An error for the user: what went wrong, then what to do about it.
class Error : public std::runtime_error {
 public:
  Error(Failure kind, const std::string& cause, const std::string& fix = {})
      : std::runtime_error(fix.empty() ? cause : cause + "\nfix: " + fix), kind_(kind) {}

  Failure kind() const { return kind_; }

 private:
  Failure kind_;
};

}  // namespace cudaop
