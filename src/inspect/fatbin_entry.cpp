#include "inspect/fatbin_entry.hpp"

#include <cudaop/softlink.hpp>

#include "base/text.hpp"

namespace cudaop::core {
namespace {

const SoftLibrary& decompressor(FatbinEntry::Compression compression) {
  // Most systems have these, and few their headers.
  static const SoftLibrary zstd({"zstd", {"libzstd.so.1"}});
  static const SoftLibrary lz4({"lz4", {"liblz4.so.1"}});
  return compression == FatbinEntry::Compression::zstd ? zstd : lz4;
}

}  // namespace

std::string read_image(const ElfFile& file, const FatbinEntry& entry) {
  if (std::max(entry.size, entry.whole_size) >= largest_image)
    file.corrupt("an image is too large");
  std::string stored(entry.size, '\0');
  file.read(entry.offset, stored.data(), stored.size());
  if (entry.compression == FatbinEntry::Compression::none) return stored;
  const SoftLibrary& library = decompressor(entry.compression);
  std::string whole(entry.whole_size, '\0');
  const std::size_t size =
      entry.compression == FatbinEntry::Compression::zstd
          ? SoftFunction<std::size_t(char*, std::size_t, const char*, std::size_t)>(
                library, "ZSTD_decompress")(whole.data(), whole.size(), stored.data(),
                                            stored.size())
          : SoftFunction<int(const char*, char*, int, int)>(library, "LZ4_decompress_safe")(
                stored.data(), whole.data(), static_cast<int>(stored.size()),
                static_cast<int>(whole.size()));
  if (size > whole.size()) file.corrupt("an image cannot be decompressed");
  return whole.substr(0, size);
}

bool is_empty_device_link(const ElfFile& file, const FatbinEntry& entry) {
  // About 1.5 KB, and the link's options.
  constexpr std::uint64_t largest = 16384;
  if (entry.target.code != Code::machine || std::max(entry.size, entry.whole_size) > largest)
    return false;
  if (entry.compression != FatbinEntry::Compression::none &&
      !decompressor(entry.compression).available())
    return false;
  const std::string image = read_image(file, entry);
  // Names of sections. The cubin of a source has the first even if the source is empty.
  for (const char* name : {".debug_frame", ".text.", ".nv.global", ".nv.constant"}) {
    if (contains(image, name)) return false;
  }
  return contains(image, ".nv.callgraph");
}

}  // namespace cudaop::core
