#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>

namespace cudaop::core {

/// A dotted version. All zeros stands for "unknown".
struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;

  bool known() const { return major != 0 || minor != 0; }
  /// Without the patch level, which never decides what fits.
  Version release() const { return {major, minor, 0}; }
  auto parts() const { return std::tie(major, minor, patch); }
};

inline bool operator==(const Version& a, const Version& b) { return a.parts() == b.parts(); }
inline bool operator!=(const Version& a, const Version& b) { return !(a == b); }
inline bool operator<(const Version& a, const Version& b) { return a.parts() < b.parts(); }

/// Reads the version at the start of `text` and ignores what follows ("2.11.0+cu130").
std::optional<Version> parse_version(std::string_view text);
/// Decodes CUDA's 1000 * major + 10 * minor.
Version cuda_version(int encoded);

std::string major_minor(const Version& version);
std::string to_string(const Version& version);

}  // namespace cudaop::core
