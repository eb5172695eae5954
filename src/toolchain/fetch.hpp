#pragma once

#include "base/context.hpp"
#include "cache/prune.hpp"
#include "model/downloads.hpp"

// Downloading parts of a toolchain. Each is installed once, below `downloads` in the cache folder.

namespace cudaop::core {

/// Throws unless it can be written and nobody else can write there.
Path downloads_folder(const Context& context);

/// Gets those of these downloads that are not there yet, and returns whether there was any. The
/// downloader runs in `python`, or if that is empty in the one that selection would find.
bool fetch(const Strings& names, const Path& python, const Context& context);

/// The downloaded g++, whose libraries load on any system with this glibc and the libstdc++ of its
/// time.
Path compiler_for_glibc(const std::string& version, const Context& context);

struct StoredDownload {
  Path folder;
  std::int64_t bytes = 0;
};
std::vector<StoredDownload> list_downloads(const Context& context);
/// Those that are being made stay, and count as in use.
Pruned clear_downloads(const Context& context);

}  // namespace cudaop::core
