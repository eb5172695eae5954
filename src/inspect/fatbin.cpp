#include "inspect/fatbin.hpp"

#include <array>
#include <map>

// NVIDIA does not document this format. The tests compare what is read here with cuobjdump.

namespace cudaop::core {
namespace {

struct ContainerHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t entries_size;
};

struct EntryHeader {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t payload_size;
  std::uint32_t compressed_size;
  std::uint32_t unused;
  std::uint16_t isa_minor;
  std::uint16_t isa_major;
  std::uint32_t architecture;
  std::array<std::uint32_t, 2> name;
  std::uint64_t flags;
};
static_assert(sizeof(ContainerHeader) == 16 && sizeof(EntryHeader) == 48);

constexpr std::uint32_t container_magic = 0xBA55ED50;
constexpr std::uint16_t kind_ptx = 1;
constexpr std::uint16_t kind_machine_code = 2;
constexpr std::uint16_t kind_lto = 8;
constexpr std::uint64_t flag_lz4 = 0x2000;
constexpr std::uint64_t flag_zstd = 0x8000;
constexpr std::uint64_t whole_size_offset = 0x38;
constexpr std::uint64_t flag_exact = 0x100000;
constexpr std::uint64_t flag_family = 0x200000;

/// PTX 7, 8 and 9 came with CUDA 11, 12 and 13. CUDA 12.6 brought no new one.
Version cuda_of_isa(int major, int minor) {
  return {major + 4, minor + (major == 8 && minor > 5 ? 1 : 0), 0};
}

FatbinEntry locate(const ElfFile& file, const EntryHeader& header, std::uint64_t end,
                   Target target) {
  FatbinEntry entry{target, end - header.payload_size, header.payload_size};
  if ((header.flags & (flag_lz4 | flag_zstd)) == 0) return entry;
  entry.compression = (header.flags & flag_zstd) != 0 ? FatbinEntry::Compression::zstd
                                                      : FatbinEntry::Compression::lz4;
  entry.size = std::min<std::uint64_t>(header.compressed_size, entry.size);
  file.read(entry.offset - header.header_size + whole_size_offset, &entry.whole_size,
            sizeof entry.whole_size);
  return entry;
}

/// No driver runs the IR of link-time optimisation. It stands for what the device link made of it.
FatbinGroup read_entries(const ElfFile& file, std::uint64_t at, std::uint64_t end,
                         const Targets& linked, std::vector<FatbinEntry>* located) {
  FatbinGroup fatbin{{}, {}, 1};
  std::vector<FatbinEntry> images;
  while (at < end) {
    EntryHeader entry{};
    if (end - at < sizeof entry) file.corrupt("a fatbin ends within an entry");
    file.read(at, &entry, sizeof entry);
    if (entry.header_size < sizeof entry || entry.header_size > end - at ||
        entry.payload_size > end - at - entry.header_size) {
      file.corrupt("a fatbin entry has an impossible size");
    }
    at += entry.header_size + entry.payload_size;
    if (entry.kind == kind_lto) {
      for (const Target target : linked) add_once(fatbin.targets, target);
    }
    if (entry.kind != kind_ptx && entry.kind != kind_machine_code) continue;
    if (entry.architecture < 10 || entry.architecture > 999)
      file.corrupt("a fatbin entry names no architecture");
    const char suffix = (entry.flags & flag_exact) != 0    ? 'a'
                        : (entry.flags & flag_family) != 0 ? 'f'
                                                           : '\0';
    const Target target{{static_cast<int>(entry.architecture), suffix},
                        entry.kind == kind_ptx ? Code::ptx : Code::machine};
    add_once(fatbin.targets, target);
    images.push_back(locate(file, entry, at, target));
    if (entry.kind == kind_ptx)
      fatbin.ptx_needs = std::max(fatbin.ptx_needs, cuda_of_isa(entry.isa_major, entry.isa_minor));
  }
  const auto is_empty = [&](const FatbinEntry& one) { return is_empty_device_link(file, one); };
  if (!images.empty() && !fatbin.ptx_needs.known() && std::ranges::all_of(images, is_empty))
    return {};
  if (located != nullptr) append(*located, images);
  sort_unique(fatbin.targets);
  return fatbin;
}

FatbinGroups read_section(const ElfFile& file, const std::string& name, const Targets& linked,
                          std::vector<FatbinEntry>* located = nullptr) {
  const ElfFile::Section* section = file.section_named(name);
  if (section == nullptr) return {};
  std::map<std::pair<Targets, Version>, std::size_t> counts;
  const std::uint64_t end = section->offset + section->size;
  for (std::uint64_t at = section->offset; end - at >= sizeof(ContainerHeader);) {
    ContainerHeader header{};
    file.read(at, &header, sizeof header);
    if (header.magic == 0) {  // The linker's padding.
      at += 8 - (at - section->offset) % 8;
      continue;
    }
    if (header.magic != container_magic || header.header_size < sizeof header ||
        header.header_size > end - at || header.entries_size > end - at - header.header_size) {
      file.corrupt("a fatbin has a damaged header");
    }
    at += header.header_size;
    const FatbinGroup fatbin = read_entries(file, at, at + header.entries_size, linked, located);
    ++counts[{fatbin.targets, fatbin.ptx_needs}];
    at += header.entries_size;
  }
  FatbinGroups groups;
  for (const auto& [contents, count] : counts)
    groups.push_back({contents.first, contents.second, count});
  return groups;
}

}  // namespace

FatbinGroups read_fatbins(const ElfFile& file) {
  FatbinGroups groups = read_section(file, ".nv_fatbin", {});
  // Linking device code leaves only machine code. The driver links again from the relocatable parts
  // where that does not fit, so for separable code those are what counts.
  const auto is_ptx = [](Target target) { return target.code == Code::ptx; };
  const auto linked = std::ranges::find_if(groups, [&](const FatbinGroup& group) {
    return !group.targets.empty() && std::ranges::none_of(group.targets, is_ptx);
  });
  const FatbinGroups relocatable =
      read_section(file, "__nv_relfatbin", linked == groups.end() ? Targets() : linked->targets);
  if (!relocatable.empty() && linked != groups.end()) --linked->count;
  append(groups, relocatable);
  std::erase_if(groups,
                [](const FatbinGroup& group) { return group.targets.empty() || group.count == 0; });
  std::ranges::stable_sort(groups, [](const auto& a, const auto& b) { return a.count > b.count; });
  return groups;
}

std::vector<FatbinEntry> read_fatbin_entries(const ElfFile& file) {
  std::vector<FatbinEntry> entries;
  std::vector<FatbinEntry> relocatable;
  read_section(file, ".nv_fatbin", {}, &entries);
  read_section(file, "__nv_relfatbin", {}, &relocatable);
  std::ranges::copy_if(relocatable, std::back_inserter(entries),
                       [](const FatbinEntry& entry) { return entry.target.code == Code::ptx; });
  return entries;
}

Targets all_targets(const FatbinGroups& groups) {
  Targets targets;
  for (const auto& group : groups) append(targets, group.targets);
  sort_unique(targets);
  return targets;
}

}  // namespace cudaop::core
