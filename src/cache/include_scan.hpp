#pragma once

#include <string_view>
#include <vector>

namespace cudaop {

/// Every header name that a file might ask for, whatever its conditions and comments. Too many
/// names cost a little time; too few could hide a header that shadows another.
struct IncludeScan {
  struct Name {
    std::string_view text;
    /// In quotes, and so looked for beside the file first.
    bool quoted = false;
  };
  std::vector<Name> names;
  /// Some name comes from a macro.
  bool computed = false;
};

IncludeScan scan_includes(std::string_view source);

}  // namespace cudaop
