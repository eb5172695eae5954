#include "check/link_check.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "discover/search.hpp"

namespace cudaop::core {
namespace {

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

Symbols unresolved_symbols(const Path& library, const Paths& folders) {
  Symbols open = wanted_symbols(library);
  if (open.empty()) return open;
  const NeededLibraries needed = needed_libraries(library, folders);
  if (!needed.missing.empty()) return {};
  for (const auto& [name, file] : needed.found) remove_defined(open, file);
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
  Symbols open;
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
