#pragma once

#include <cudaop/error.hpp>

namespace cudaop::core {

using Failure = Error::Kind;

/// From a text that may end with a line "fix: ...", as that of an Error does.
inline Error error_from_text(Failure kind, const std::string& text) {
  const std::string marker = "\nfix: ";
  const auto fix = text.rfind(marker);
  if (fix == std::string::npos) return {kind, text};
  return {kind, text.substr(0, fix), text.substr(fix + marker.size())};
}

/// For two settings that cannot both be obeyed.
inline Error conflict(const std::string& one, const std::string& other) {
  return {Failure::toolchain, one + " conflicts with " + other, "remove one of the two"};
}

}  // namespace cudaop::core
