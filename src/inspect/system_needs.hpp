#pragma once

#include "base/version.hpp"
#include "inspect/elf.hpp"

namespace cudaop::core {

/// The highest version among the dynamic names that start with `prefix`, such as "GLIBCXX_".
Version newest_version(const ElfFile& file, const std::string& prefix);

/// The oldest system libraries that a library loads with. Each is unknown if it needs none.
struct SystemNeeds {
  Version glibc;
  /// The two series of symbol versions in libstdc++.
  Version glibcxx;
  Version cxxabi;
};
SystemNeeds system_needs(const ElfFile& file);

/// As symbol versions are spelled: "2.28", "3.4.21".
std::string symbol_version(const Version& version);

}  // namespace cudaop::core
