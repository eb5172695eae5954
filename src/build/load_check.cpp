#include "build/load_check.hpp"

#include "base/error.hpp"
#include "base/version.hpp"
#include "inspect/elf.hpp"

namespace cudaop {
namespace {

Version newest_version(const ElfFile& file, const std::string& prefix) {
  Version newest;
  for (const auto& name : file.dynamic_strings(prefix)) {
    newest = std::max(newest, parse_version(name.substr(prefix.size())).value_or(Version{}));
  }
  return newest;
}

/// The identifier in a mangled name such as _ZL22TORCH_LIBRARY_init_demoRN5torch7LibraryE.
std::string_view identifier_in(std::string_view symbol) {
  if (!starts_with(symbol, "_Z")) return {};
  for (auto at = symbol.find_first_of("123456789"); at != std::string_view::npos;
       at = symbol.find_first_of("123456789", at)) {
    const auto start = std::min(symbol.find_first_not_of("0123456789", at), symbol.size());
    const auto length =
        static_cast<std::size_t>(parse_integer(symbol.substr(at, start - at)).value_or(0));
    if (contains(symbol.substr(start, length), "TORCH_LIBRARY"))
      return symbol.substr(start, length);
    at = start + std::min(length, symbol.size());
  }
  return {};
}

std::string without_last_words(std::string_view text, int count) {
  for (; count > 0; --count) text = text.substr(0, text.rfind('_'));
  return std::string(text);
}

}  // namespace

void check_cxx_runtime(const Path& library, const Paths& loaded) {
  for (const auto& runtime : loaded) {
    if (!starts_with(name_of(runtime), "libstdc++.so")) continue;
    const ElfFile op(library);
    const ElfFile provider(runtime);
    for (const std::string prefix : {"GLIBCXX_", "CXXABI_"}) {
      const Version needed = newest_version(op, prefix);
      const Version provided = newest_version(provider, prefix);
      if (!(provided < needed)) continue;
      throw Error(Failure::incompatible,
                  name_of(library) + " needs " + prefix + to_string(needed) +
                      ", but this process has loaded " + runtime.string() + ", which ends at " +
                      prefix + to_string(provided),
                  "update that library (conda install -c conda-forge libstdcxx), or name an older "
                  "g++ with CUDAOP_HOST_COMPILER");
    }
  }
}

TorchNamespaces torch_namespaces(const Path& library) {
  TorchNamespaces namespaces;
  const SymbolTable table = ElfFile(library).all_symbols();
  for (const auto& symbol : table.symbols) {
    if (!contains(symbol.name, "TORCH_LIBRARY")) continue;
    const std::string_view name = identifier_in(symbol.name);
    // The macros append a counter to fragments, and a dispatch key and a counter to
    // implementations.
    if (const auto owned = line_after(name, "TORCH_LIBRARY_init_")) {
      add_once(namespaces.owned, std::string(*owned));
      add_once(namespaces.defined, std::string(*owned));
    } else if (const auto fragment = line_after(name, "TORCH_LIBRARY_FRAGMENT_init_")) {
      add_once(namespaces.defined, without_last_words(*fragment, 1));
    } else if (const auto implementation = line_after(name, "TORCH_LIBRARY_IMPL_init_")) {
      add_once(namespaces.implemented, without_last_words(*implementation, 2));
    }
  }
  return namespaces;
}

}  // namespace cudaop
