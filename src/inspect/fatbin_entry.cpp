#include "inspect/fatbin_entry.hpp"

#include <lz4.h>
#include <zstd.h>

#include "base/text.hpp"

namespace cudaop::core {

std::string read_image(const ElfFile& file, const FatbinEntry& entry) {
  if (std::max(entry.size, entry.whole_size) >= largest_image)
    file.corrupt("an image is too large");
  std::string stored(entry.size, '\0');
  file.read(entry.offset, stored.data(), stored.size());
  if (entry.compression == FatbinEntry::Compression::none) return stored;
  std::string whole(entry.whole_size, '\0');
  // Either gives a failure as a number that is too large.
  const std::size_t size =
      entry.compression == FatbinEntry::Compression::zstd
          ? ZSTD_decompress(whole.data(), whole.size(), stored.data(), stored.size())
          : LZ4_decompress_safe(stored.data(), whole.data(), static_cast<int>(stored.size()),
                                static_cast<int>(whole.size()));
  if (size > whole.size()) file.corrupt("an image cannot be decompressed");
  return whole.substr(0, size);
}

bool is_empty_device_link(const ElfFile& file, const FatbinEntry& entry) {
  // About 1.5 KB, and the link's options.
  constexpr std::uint64_t largest = 16384;
  if (entry.target.code != Code::machine || std::max(entry.size, entry.whole_size) > largest)
    return false;
  const std::string image = read_image(file, entry);
  // Names of sections. The cubin of a source has the first even if the source is empty.
  for (const char* name : {".debug_frame", ".text.", ".nv.global", ".nv.constant"}) {
    if (contains(image, name)) return false;
  }
  return contains(image, ".nv.callgraph");
}

}  // namespace cudaop::core
