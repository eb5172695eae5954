#pragma once

#include <map>

#include "base/context.hpp"
#include "base/descriptor.hpp"
#include "base/files.hpp"

namespace cudaop::core {

/// Texts by relative path.
using SourceTexts = std::map<std::string, std::string>;

/// Sources that came as text, written to a folder of the cache that is named after them. There the
/// compilers' messages and debug information can point to them. If the cache cannot be written,
/// they last as long as this object.
class StoredSources {
 public:
  /// Throws for a path that would lead out of the folder.
  StoredSources(const SourceTexts& texts, const Context& context);

  const Path& folder() const { return folder_; }

 private:
  std::optional<TemporaryFolder> stand_in_;
  Path folder_;
  /// Locked, which keeps pruning away.
  Descriptor in_use_;
};

}  // namespace cudaop::core
