#include "inspect/torch_namespaces.hpp"

namespace cudaop::core {
namespace {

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

Strings portable_namespaces(const ElfFile& library) {
  if (library.dynamic_strings("cudaop_op_table").empty()) return {};
  const std::string constants = library.constants();
  constexpr std::string_view mark = "cudaop op: ";
  Strings namespaces;
  for (auto at = constants.find(mark); at != std::string::npos; at = constants.find(mark, at + 1)) {
    const std::string_view signature = &constants[at + mark.size()];
    add_once(namespaces, std::string(trim(signature.substr(0, signature.find(':')))));
  }
  return namespaces;
}

}  // namespace

TorchNamespaces torch_namespaces(const ElfFile& library) {
  TorchNamespaces namespaces;
  namespaces.portable = portable_namespaces(library);
  const SymbolTable table = library.all_symbols();
  for (const auto& symbol : table.symbols) {
    if (!contains(symbol.name, "TORCH_LIBRARY")) continue;
    const std::string_view name = identifier_in(symbol.name);
    if (const auto owned = line_after(name, "TORCH_LIBRARY_static_init_")) {
      add_once(namespaces.owned, std::string(*owned));
      add_once(namespaces.defined, std::string(*owned));
    } else if (const auto fragment = line_after(name, "TORCH_LIBRARY_FRAGMENT_static_init_")) {
      // The macro appends a counter.
      add_once(namespaces.defined, std::string(fragment->substr(0, fragment->rfind('_'))));
    }
  }
  return namespaces;
}

}  // namespace cudaop::core
