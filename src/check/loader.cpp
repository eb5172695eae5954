#include "check/loader.hpp"

#include "base/files.hpp"

namespace cudaop::core {
namespace {

bool comes_from_the_process(std::string_view name) {
  for (const char* prefix :
       {"Py", "_Py", "__asan_", "__tsan_", "__ubsan_", "__msan_", "__sanitizer_", "__lsan_",
        "__hwasan_", "__dfsan_", "__memprof_", "__sancov_"}) {
    if (starts_with(name, prefix)) return true;
  }
  return false;
}

}  // namespace

std::optional<Path> find_library_in(const std::string& name, const Paths& folders) {
  const auto found =
      std::ranges::find_if(folders, [&](const Path& folder) { return is_file(folder / name); });
  return found == folders.end() ? std::nullopt : std::optional(*found / name);
}

NeededLibraries needed_libraries(const Path& library, const Paths& folders) {
  NeededLibraries needed;
  Paths queue = {library};
  for (std::size_t i = 0; i < queue.size(); ++i) {
    const DynamicInfo info = ElfFile(queue[i]).dynamic_info();
    Paths places = search_folders(info, queue[i]);
    append(places, folders);
    for (const auto& name : info.needed) {
      if (needed.found.contains(name)) continue;
      if (const auto file = find_library_in(name, places)) {
        queue.push_back(needed.found[name] = *file);
      } else if (i == 0) {
        needed.missing.push_back(name);
      }
    }
  }
  return needed;
}

Symbols wanted_symbols(const Path& library) {
  Symbols wanted;
  const SymbolTable own = ElfFile(library).dynamic_symbols();
  for (const auto& symbol : own.symbols) {
    if (!symbol.defined && !symbol.weak && !symbol.versioned && !symbol.name.empty() &&
        !comes_from_the_process(symbol.name)) {
      wanted.emplace(symbol.name);
    }
  }
  return wanted;
}

void remove_defined(Symbols& symbols, const Path& library) {
  if (symbols.empty()) return;
  const SymbolTable table = ElfFile(library).dynamic_symbols();
  for (const auto& symbol : table.symbols) {
    if (const auto found = symbols.find(symbol.name); symbol.defined && found != symbols.end())
      symbols.erase(found);
  }
}

}  // namespace cudaop::core
