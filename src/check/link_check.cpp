#include "check/link_check.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "discover/search.hpp"
#include "inspect/elf.hpp"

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

Paths folders_known_to_the_linker(const Options& options, const Context& context) {
  Paths folders;
  for (const auto& one : options) {
    if (one.meaning() == Meaning::library_dir) add_once(folders, one.value);
    if (one.meaning() == Meaning::input && contains(name_of(one.value), ".so"))
      add_once(folders, absolute_path(one.value).parent_path());
  }
  append(folders, context.environment.paths("LIBRARY_PATH"));
  append(folders, Search(context).loader_path());
  append(folders, {"/usr/lib/" + native_cpu() + "-linux-gnu", "/usr/lib64", "/usr/lib"});
  return folders;
}

}  // namespace

std::set<std::string, std::less<>> unresolved_symbols(const Path& library, const Paths& folders) {
  std::set<std::string, std::less<>> open;
  const SymbolTable own = ElfFile(library).dynamic_symbols();
  for (const auto& symbol : own.symbols) {
    if (!symbol.defined && !symbol.weak && !symbol.versioned && !symbol.name.empty() &&
        !comes_from_the_process(symbol.name)) {
      open.emplace(symbol.name);
    }
  }
  Paths queue = {library};
  std::set<std::string> seen;
  for (std::size_t i = 0; i < queue.size() && !open.empty(); ++i) {
    const ElfFile file(queue[i]);
    const SymbolTable table = file.dynamic_symbols();
    for (const auto& symbol : table.symbols) {
      if (const auto found = open.find(symbol.name); symbol.defined && found != open.end())
        open.erase(found);
    }
    const DynamicInfo info = file.dynamic_info();
    Paths places = search_folders(info, queue[i]);
    append(places, folders);
    for (const auto& name : info.needed) {
      if (!seen.insert(name).second) continue;
      const auto place =
          std::ranges::find_if(places, [&](const Path& folder) { return is_file(folder / name); });
      if (place == places.end() && i == 0) return {};
      if (place != places.end()) queue.push_back(*place / name);
    }
  }
  return open;
}

void check_undefined_symbols(const Path& library, const Link& link, Outcome& outcome,
                             const Context& context) {
  const Options options = all_options(link);
  const auto leaves_it_to_the_linker = [](const Option& one) {
    return one.meaning() == Meaning::undefined_symbols ||
           (one.name() == "-z" && (one.value == "undefs" || one.value == "defs"));
  };
  if (!outcome.ok() || std::ranges::any_of(options, leaves_it_to_the_linker)) return;
  std::set<std::string, std::less<>> open;
  try {
    open = unresolved_symbols(library, folders_known_to_the_linker(options, context));
  } catch (const Error&) {
    return;  // A library that cannot be read proves nothing.
  }
  for (const auto& name : open) {
    outcome.code = 1;
    outcome.err += "the library has an undefined reference to `" + demangled(name) + "'\n";
  }
}

}  // namespace cudaop::core
