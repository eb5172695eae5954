#pragma once

#include <optional>

#include "base/descriptor.hpp"
#include "base/environment.hpp"

namespace cudaop::core {

/// The pool of jobs that Make or Ninja shares with what it starts. A process has one job for free,
/// and takes a token for each further one.
class Jobserver {
 public:
  /// Finds the pool in MAKEFLAGS. Descriptors that Make has not passed on count as none.
  explicit Jobserver(const Environment& environment);
  explicit operator bool() const { return static_cast<bool>(pipe_); }

  bool has_token() const;
  /// Never waits.
  std::optional<char> take() const;
  void give_back(char token) const { pipe_.write_all({&token, 1}); }

 private:
  Descriptor pipe_;
};

}  // namespace cudaop::core
