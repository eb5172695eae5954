#include "base/error.hpp"
#include "command/nvcc_text.hpp"
#include "command/parse_options.hpp"
#include "command/render.hpp"
#include "plan/nvcc.hpp"
#include "plan/plan.hpp"
#include "plan/usage.hpp"

namespace cudaop::core {
namespace {

/// Turns the names of libraries into what the linker finds them by.
class LibraryResolver {
 public:
  LibraryResolver(const Toolchain& toolchain, const Strings& own_libraries)
      : toolchain_(toolchain),
        available_(available_libraries(toolchain)),
        own_libraries_(own_libraries) {}

  /// The toolkit's copy, by its soname, since wheels lack the bare ".so". Nothing for cudart, of
  /// which there is never a second. No value if the name is not one of the toolkit's.
  std::optional<Options> toolkits(const std::string& name) {
    if (toolchain_.cuda && (name == "cudart" || name == "cudart_static")) return Options();
    const auto found = available_.find(name == "cuda"        ? "driver"
                                       : name == "nvidia-ml" ? "nvml"
                                                             : name);
    if (found == available_.end() || has(own_libraries_, name)) return std::nullopt;
    add_library(places, found->second);
    return Options{option(Tool::host, "-l", ":" + name_of(found->second))};
  }

  Options resolve(const Options& options) {
    Options resolved;
    for (const auto& one : options) {
      const bool is_library = one.meaning() == Meaning::library;
      const auto found = is_library ? toolkits(one.value) : std::nullopt;
      append(resolved, found.value_or(Options{one}));
      // Its static libraries, and those of which CudaOp has not heard.
      if (is_library && !found && !has(own_libraries_, one.value) &&
          (starts_with(one.value, "cu") || starts_with(one.value, "n")))
        wants_toolkit_folder = true;
    }
    return resolved;
  }

  /// An item of `Recipe::link_libraries`: a target of the CMake package, a file, a name or a flag.
  Strings words_of(const std::string& item) {
    if (starts_with(item, "CudaOp::")) {
      const std::string name = item.substr(8);
      if (!toolchain_.cuda) return {};
      if (toolkits(name) || has(own_libraries_, name)) return {"-l" + name};
      throw Error(Failure::toolchain,
                  "the toolkit at " + toolchain_.cuda->toolkit.root.string() + " has no library " +
                      quote(name),
                  "install that component of the toolkit");
    }
    const Path file = item;
    if (file.is_absolute() && contains(name_of(file), ".so"))
      add_once(places.run_path, file.parent_path());
    return {item.empty() || item[0] == '-' || file.is_absolute() ? item : "-l" + item};
  }

  LinkUsage places;
  bool wants_toolkit_folder = false;

 private:
  const Toolchain& toolchain_;
  Libraries available_;
  const Strings& own_libraries_;
};

/// The option as a host compiler takes it, if it is one that only a link uses.
Options for_the_linker(const Option& one) {
  if (one.tool() == Tool::linker) return {one};
  if (one.is(Tool::nvcc, "-Xlinker")) return options_in(Tool::linker, host_words(one.value));
  if (one.meaning() == Meaning::library) return {option(Tool::host, "-l", one.value)};
  if (one.meaning() == Meaning::library_dir) return {option(Tool::host, "-L", one.value)};
  return {};
}

/// What the options for compiling oblige the link to: those for the linker, -fopenmp, -flto,
/// sanitizers and coverage.
void add_implied_options(Link& link, const Recipe& recipe, const Toolchain& toolchain,
                         LibraryResolver& resolver) {
  Options compiled_with = options_in(Tool::host, recipe.cxx_options);
  if (toolchain.cuda) append(compiled_with, user_cuda_options(recipe, *toolchain.cuda));
  for (const auto& one : compiled_with) {
    // nvcc's -pg and -stdlib are the host compiler's of the same names.
    if (one.has(effect::links_too))
      append(link.options, one.tool() == Tool::host
                               ? Options{one}
                               : options_in(Tool::host, spell(Tool::nvcc, {one})));
    if (recipe.like_torch) {
      // torch's builder drops the rest.
      if (one.meaning() == Meaning::library)
        append(link.libraries, resolver.toolkits(one.value).value_or(Options()));
    } else {
      append(link.libraries, resolver.resolve(for_the_linker(one)));
    }
  }
}

}  // namespace

bool must_leave_symbols_open(const Options& link_options) {
  return has_option(link_options, Tool::host, "-fsanitize=") ||
         has_option(link_options, Tool::host, "-fmemory-profile");
}

Link plan_link(const Recipe& recipe, const Toolchain& toolchain, const Paths& objects,
               const Strings& own_libraries) {
  Recipe whole = recipe;
  whole.separable = is_separable(recipe, toolchain);
  LinkUsage usage = link_usage(whole, toolchain);
  LibraryResolver resolver(toolchain, own_libraries);

  Link link{.compiler = toolchain.cxx_compiler().path,
            .objects = objects,
            .output = library_file_name(recipe, toolchain),
            .identity = identity_of(toolchain, Tool::host),
            .toolkit = toolkit_of(toolchain)};
  Strings words = toolchain.cxx_compiler().options;
  if (!recipe.executable) append(words, {"-shared", "-fPIC"});
  link.options = options_in(Tool::host, words);
  if (!recipe.python_module && !recipe.executable)
    link.options.push_back(option(Tool::linker, "-soname", link.output.string()));

  // The user's options may name libraries too, so they follow the objects.
  words = recipe.link_options;
  for (const auto& item : recipe.link_libraries) append(words, resolver.words_of(item));
  link.libraries = resolver.resolve(options_in(Tool::host, words));
  add_implied_options(link, recipe, toolchain, resolver);
  // The user's folders are searched before the framework's and the toolkit's.
  append(link.options, take_options(link.libraries, Meaning::library_dir));
  const auto is_run_path = [](const Option& one) { return one.is(Tool::linker, "-rpath"); };
  append(link.options, options_where(link.libraries, is_run_path));
  link.libraries = options_where(link.libraries, std::not_fn(is_run_path));
  append(link.libraries, options_in(Tool::host, usage.libraries));

  LinkUsage& places = resolver.places;
  for (const auto& folder : usage.run_path) add_once(places.run_path, folder);
  for (const auto& word : places.options) add_once(usage.options, word);
  if (const Path folder = toolkit_library_folder(toolchain);
      resolver.wants_toolkit_folder && !folder.empty()) {
    add_once(usage.options, "-L" + folder.string());
    add_once(places.run_path, folder);
  }
  Options given = options_in(Tool::host, usage.options);
  if (must_leave_symbols_open(all_options(link))) take_options(given, Meaning::undefined_symbols);
  append(link.options, given);
  for (const auto& folder : places.run_path)
    link.options.push_back(option(Tool::linker, "-rpath", folder.string()));
  // The linker then prints the files that it read.
  link.options.push_back(option(Tool::linker, "--trace"));
  return link;
}

}  // namespace cudaop::core
