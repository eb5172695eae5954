#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/path.hpp"

namespace cudaop::core {

/// What the dynamic loader reads from a library.
struct DynamicInfo {
  std::string soname;
  Strings needed;
  /// RUNPATH or RPATH, as written.
  Strings search_path;
  /// Where these texts lie in the file, and how long the search path may become there.
  std::vector<std::uint64_t> needed_offsets;
  std::uint64_t search_path_offset = 0;
  std::size_t search_path_size = 0;
};

struct ElfSymbol {
  std::string_view name;
  bool defined = false;
  bool weak = false;
  /// Bound to a version of some library, which the linker has therefore seen.
  bool versioned = false;
  std::uint16_t section = 0;
};

/// Symbols, with the text that their names point into.
struct SymbolTable {
  std::vector<char> names;
  std::vector<ElfSymbol> symbols;
};

/// Reads a 64-bit little-endian ELF file piece by piece, without loading it. Every method throws
/// an Error if the file is cut short or corrupt.
class ElfFile {
 public:
  struct Section {
    std::string name;
    std::uint32_t type = 0;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::uint32_t link = 0;
    std::uint32_t info = 0;
    /// Unlike `size`, also of a section that takes no room in the file.
    std::uint64_t size_in_memory = 0;
  };

  explicit ElfFile(Path path);

  const Path& path() const { return path_; }
  const std::vector<Section>& sections() const { return sections_; }
  /// Null if there is none.
  const Section* section_named(std::string_view name) const;
  /// The contents of .rodata, where string literals lie. Empty if there is none.
  std::string constants() const;
  DynamicInfo dynamic_info() const;
  SymbolTable dynamic_symbols() const;
  /// Local symbols too. Empty for a stripped file.
  SymbolTable all_symbols() const;
  /// The strings that the loader uses: names of symbols, libraries and symbol versions.
  Strings dynamic_strings(std::string_view prefix) const;

  void read(std::uint64_t offset, void* into, std::uint64_t size) const;
  [[noreturn]] void corrupt(const std::string& what) const;

 private:
  template <typename T>
  std::vector<T> read_array(std::uint64_t offset, std::uint64_t size) const;
  const Section* find(std::uint32_t type) const;
  std::vector<char> linked_strings(const Section& section) const;
  std::string_view string_at(const std::vector<char>& strings, std::uint64_t index) const;
  SymbolTable symbols(std::uint32_t type) const;

  Path path_;
  Descriptor file_;
  std::uint64_t size_ = 0;
  std::vector<Section> sections_;
};

/// The library's own search path as folders, with $ORIGIN filled in.
Paths search_folders(const DynamicInfo& info, const Path& library);

}  // namespace cudaop::core
