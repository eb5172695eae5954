#include "inspect/system_needs.hpp"

namespace cudaop::core {

Version newest_version(const ElfFile& file, const std::string& prefix) {
  Version newest;
  for (const auto& name : file.dynamic_strings(prefix)) {
    newest = std::max(newest, version_in(replace_all(name.substr(prefix.size()), "_", ".")));
  }
  return newest;
}

SystemNeeds system_needs(const ElfFile& file) {
  SystemNeeds needs{newest_version(file, "GLIBC_"), newest_version(file, "GLIBCXX_"),
                    newest_version(file, "CXXABI_")};
  // Packed relocations have a version without a number.
  if (!file.dynamic_strings("GLIBC_ABI_DT_RELR").empty())
    needs.glibc = std::max(needs.glibc, Version{2, 36, 0});
  return needs;
}

std::string symbol_version(const Version& version) {
  return version.patch == 0 ? major_minor(version) : to_string(version);
}

}  // namespace cudaop::core
