#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace cudaop::core {

/// A dotted version. All zeros stands for "unknown".
struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;

  bool known() const { return major != 0 || minor != 0; }
  /// Without the patch level, which never decides what fits.
  Version release() const { return {major, minor, 0}; }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the implied "== 0" for a pointer.
  auto operator<=>(const Version&) const = default;
};

/// Reads the version at the start of `text` and ignores what follows ("2.11.0+cu130").
std::optional<Version> parse_version(std::string_view text);
/// The same, but unknown if there is none.
inline Version version_in(std::string_view text) { return parse_version(text).value_or(Version{}); }
/// The version that follows the first `marker`, or an unknown one.
Version version_after(std::string_view text, std::string_view marker);

/// Decodes CUDA's 1000 * major + 10 * minor.
Version cuda_version(int encoded);

std::string major_minor(const Version& version);
std::string to_string(const Version& version);

}  // namespace cudaop::core
