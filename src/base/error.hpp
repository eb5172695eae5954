#pragma once

#include <cudaop/error.hpp>

namespace cudaop::core {

using Failure = Error::Kind;

/// For two settings that cannot both be obeyed.
inline Error conflict(const std::string& one, const std::string& other) {
  return {Failure::toolchain, one + " conflicts with " + other, "remove one of the two"};
}

}  // namespace cudaop::core
