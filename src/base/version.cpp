#include "base/version.hpp"

#include <charconv>

#include "base/text.hpp"

namespace cudaop::core {

std::optional<Version> parse_version(std::string_view text) {
  Version version;
  const char* next = text.data();
  const char* end = next + text.size();
  for (int* part : {&version.major, &version.minor, &version.patch}) {
    const bool first = part == &version.major;
    if (!first && (next == end || *next++ != '.')) break;
    const auto [stop, error] = std::from_chars(next, end, *part);
    if (error != std::errc() || !is_digit(*next)) {
      if (first) return std::nullopt;
      *part = 0;
      break;
    }
    next = stop;
  }
  return version;
}

Version version_after(std::string_view text, std::string_view marker) {
  return version_in(trim(line_after(text, marker).value_or("")));
}

Version cuda_version(int encoded) { return {encoded / 1000, encoded % 1000 / 10, 0}; }

std::string major_minor(const Version& version) {
  return std::to_string(version.major) + "." + std::to_string(version.minor);
}

std::string to_string(const Version& version) {
  return major_minor(version) + "." + std::to_string(version.patch);
}

}  // namespace cudaop::core
