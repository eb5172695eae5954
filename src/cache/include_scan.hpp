#pragma once

#include <string_view>
#include <vector>

#include "base/path.hpp"

namespace cudaop::core {

/// Every header name that a file might ask for, whatever its conditions and comments. Too many
/// names cost a little time; too few could hide a header that shadows another.
struct IncludeScan {
  struct Name {
    std::string_view text;
    /// In quotes, and so looked for beside the file first.
    bool quoted = false;
    /// In an #include, and not just asked for.
    bool included = false;
  };
  std::vector<Name> names;
  /// Some name comes from a macro.
  bool computed = false;
};

/// The source with its continued lines joined and "%:" as "#", so that the scans find every
/// directive.
std::string with_plain_directives(std::string_view source);

IncludeScan scan_includes(std::string_view source);

/// The names that may reach __has_include through a macro: `#if HAS(<a.h>)`, `#define NAME "a.h"`,
/// `#define NAME a.h`.
std::vector<IncludeScan::Name> header_names_in_macros(std::string_view source);

/// The file names in `#line 1 "name"` and `# 1 "name"`.
std::vector<std::string_view> names_in_line_directives(std::string_view source);

struct ReachableFiles {
  Paths files;
  /// Those among them with an include whose name comes from a macro, which was not followed.
  Paths with_computed_names;
};

/// The sources, and every header that they might include, under any conditions, from beside the
/// including file or from `folders`.
ReachableFiles reachable_files(const Paths& sources, const Paths& folders);

}  // namespace cudaop::core
