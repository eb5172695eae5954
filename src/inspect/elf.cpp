#include "inspect/elf.hpp"

#include <elf.h>
#include <fcntl.h>

#include <cstring>

#include "base/error.hpp"
#include "base/files.hpp"

namespace cudaop::core {
namespace {
/// Longer section and library names exist only in corrupt files, where they would multiply.
constexpr std::size_t longest_name = 256;
constexpr std::size_t most_needed = 4096;
}  // namespace

template <typename T>
std::vector<T> ElfFile::read_array(std::uint64_t offset, std::uint64_t size) const {
  if (size > size_) corrupt("a table is larger than the file");
  std::vector<T> items(size / sizeof(T));
  read(offset, items.data(), items.size() * sizeof(T));
  return items;
}

ElfFile::ElfFile(Path path)
    : path_(std::move(path)), file_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (!file_ || !is_file(path_)) {
    throw Error(Failure::input,
                "cannot read " + path_.string() + ": " +
                    (file_ ? "it is not a file" : std::strerror(errno)),
                "name a shared library");
  }
  size_ = static_cast<std::uint64_t>(::lseek(file_.get(), 0, SEEK_END));
  Elf64_Ehdr header{};
  read(0, &header, std::min<std::uint64_t>(size_, sizeof header));
  if (std::memcmp(&header.e_ident[0], ELFMAG, SELFMAG) != 0) {
    throw Error(Failure::input, path_.string() + " is not an ELF file", "name a shared library");
  }
  if (size_ < sizeof header) corrupt("it ends within its header");
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) {
    throw Error(Failure::input, path_.string() + " is not 64-bit little-endian code",
                "name a library for x86-64 or AArch64");
  }
  if (header.e_shoff == 0 || header.e_shentsize != sizeof(Elf64_Shdr))
    corrupt("it has no section table");

  // Counts that do not fit the file header stand in the first section header.
  Elf64_Shdr first{};
  read(header.e_shoff, &first, sizeof first);
  const std::uint64_t count = header.e_shnum != 0 ? header.e_shnum : first.sh_size;
  const std::uint64_t names_index =
      header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : first.sh_link;
  if (count > size_ / sizeof first || names_index >= count) corrupt("its section table is damaged");
  const auto headers = read_array<Elf64_Shdr>(header.e_shoff, count * sizeof first);
  auto names = read_array<char>(headers[names_index].sh_offset, headers[names_index].sh_size);
  names.resize(names.size() + longest_name);
  for (const auto& section : headers) {
    const bool stored = section.sh_type != SHT_NOBITS && section.sh_type != SHT_NULL;
    if (stored && (section.sh_offset > size_ || section.sh_size > size_ - section.sh_offset)) {
      corrupt("a section lies beyond its end");
    }
    if (section.sh_name > names.size() - longest_name) corrupt("a section has no name");
    const char* name = &names[section.sh_name];
    sections_.push_back({std::string(name, ::strnlen(name, longest_name)), section.sh_type,
                         section.sh_offset, stored ? section.sh_size : 0, section.sh_link,
                         section.sh_info, section.sh_size});
  }
}

void ElfFile::corrupt(const std::string& what) const {
  throw Error(Failure::input, path_.string() + " is truncated or corrupt: " + what,
              "build or download it again");
}

void ElfFile::read(std::uint64_t offset, void* into, std::uint64_t size) const {
  if (offset > size_ || size > size_ - offset) corrupt("it refers to data beyond its end");
  for (std::uint64_t done = 0; done < size;) {
    const auto count = ::pread(file_.get(), static_cast<char*>(into) + done, size - done,
                               static_cast<off_t>(offset + done));
    if (count <= 0) corrupt("it could not be read to its end");
    done += static_cast<std::uint64_t>(count);
  }
}

const ElfFile::Section* ElfFile::find(std::uint32_t type) const {
  for (const auto& section : sections_) {
    if (section.type == type) return &section;
  }
  return nullptr;
}

const ElfFile::Section* ElfFile::section_named(std::string_view name) const {
  for (const auto& section : sections_) {
    if (section.name == name) return &section;
  }
  return nullptr;
}

std::string ElfFile::constants() const {
  const Section* section = section_named(".rodata");
  if (section == nullptr) return {};
  std::string contents(section->size, '\0');
  read(section->offset, contents.data(), contents.size());
  return contents;
}

std::vector<char> ElfFile::linked_strings(const Section& section) const {
  if (section.link >= sections_.size()) corrupt("a section has no string table");
  auto strings = read_array<char>(sections_[section.link].offset, sections_[section.link].size);
  strings.push_back('\0');
  return strings;
}

std::string_view ElfFile::string_at(const std::vector<char>& strings, std::uint64_t index) const {
  if (index >= strings.size()) corrupt("a name lies outside its string table");
  return {&strings[index], ::strnlen(&strings[index], std::size_t{1} << 16)};
}

DynamicInfo ElfFile::dynamic_info() const {
  DynamicInfo info;
  const Section* section = find(SHT_DYNAMIC);
  if (section == nullptr) return info;
  const auto strings = linked_strings(*section);
  bool has_runpath = false;
  for (const auto& entry : read_array<Elf64_Dyn>(section->offset, section->size)) {
    if (entry.d_tag == DT_NULL) break;
    const auto text = [&] { return string_at(strings, entry.d_un.d_val); };
    const std::uint64_t offset = sections_[section->link].offset + entry.d_un.d_val;
    if (entry.d_tag == DT_NEEDED) {
      info.needed.emplace_back(text());
      info.needed_offsets.push_back(offset);
    }
    if (entry.d_tag == DT_SONAME) info.soname = text();
    if (entry.d_tag == DT_RUNPATH || (entry.d_tag == DT_RPATH && !has_runpath)) {
      info.search_path = split(text(), ":");
      info.search_path_offset = offset;
      // The table in memory has one null more than that in the file.
      std::size_t end = entry.d_un.d_val + text().size();
      while (end + 2 < strings.size() && strings[end + 1] == '\0') ++end;
      info.search_path_size = end - entry.d_un.d_val;
      has_runpath = entry.d_tag == DT_RUNPATH;
    }
    if (info.needed.size() > most_needed) corrupt("it needs more than 4096 libraries");
  }
  return info;
}

SymbolTable ElfFile::symbols(std::uint32_t type) const {
  SymbolTable table;
  const Section* section = find(type);
  if (section == nullptr) return table;
  table.names = linked_strings(*section);
  const Section* version_section = type == SHT_DYNSYM ? find(SHT_GNU_versym) : nullptr;
  const auto versions = version_section != nullptr
                            ? read_array<Elf64_Half>(version_section->offset, version_section->size)
                            : std::vector<Elf64_Half>();
  const auto entries = read_array<Elf64_Sym>(section->offset, section->size);
  for (std::size_t i = 1; i < entries.size(); ++i) {
    table.symbols.push_back(
        {string_at(table.names, entries[i].st_name), entries[i].st_shndx != SHN_UNDEF,
         ELF64_ST_BIND(entries[i].st_info) == STB_WEAK,
         i < versions.size() && versions[i] > VER_NDX_GLOBAL, entries[i].st_shndx});
  }
  return table;
}

SymbolTable ElfFile::dynamic_symbols() const { return symbols(SHT_DYNSYM); }

SymbolTable ElfFile::all_symbols() const { return symbols(SHT_SYMTAB); }

Strings ElfFile::dynamic_strings(std::string_view prefix) const {
  Strings found;
  if (const Section* section = find(SHT_DYNAMIC)) {
    const auto strings = linked_strings(*section);
    for (const auto text : pieces({strings.data(), strings.size()}, {"\0", 1})) {
      if (starts_with(text, prefix)) found.emplace_back(text);
    }
  }
  return found;
}

Paths search_folders(const DynamicInfo& info, const Path& library) {
  const std::string origin = absolute_path(library).parent_path().string();
  Paths folders;
  for (const auto& entry : info.search_path) {
    folders.push_back(
        real_path(replace_all(replace_all(entry, "${ORIGIN}", "$ORIGIN"), "$ORIGIN", origin)));
  }
  return folders;
}

}  // namespace cudaop::core
