#pragma once

#include <map>
#include <memory>
#include <optional>
#include <variant>

#include "arch/arch.hpp"
#include "command/install_folders.hpp"
#include "command/option.hpp"
#include "model/recipe.hpp"
#include "model/verdict.hpp"

namespace cudaop::core {

struct Toolkit;

struct Depfile {
  Path file;
  bool system_headers = true;

  bool operator==(const Depfile&) const = default;
};

/// How somebody else wrote a step. It runs in these words, so no misreading can change it.
struct Spelling {
  Strings command;
  /// The arguments without the product, the output and the depfile.
  Strings arguments;
  /// The files of options that it names, with their texts.
  std::vector<std::pair<Path, std::string>> files = {};
  /// The texts of NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS.
  Strings variables = {};
  /// Those texts, and not the arguments, name the product, the output or the depfile.
  bool places_output_in_texts = false;

  bool operator==(const Spelling&) const = default;
};

/// The programs that a host compiler runs.
struct Helpers {
  /// The stamp of each, from when they were identified.
  std::map<Path, std::string> stamps;
  /// Whether the assembler of a compile, or the linker of a link, can list the files that it reads.
  bool lists_inputs = false;

  bool operator==(const Helpers&) const = default;
};

/// One source becomes one file. `plan` makes these from a recipe, and `compile_in` from a
/// command line.
struct Compile {
  Tool tool = Tool::host;
  /// The program, or NVRTC's library.
  Path compiler;
  /// -c, -S, -ptx and the like.
  Option product;
  Path source;
  Language language = Language::cxx;
  /// `plan` leaves these two to whoever runs it, unless other files go beside the output.
  Path output;
  std::optional<Depfile> depfile;
  /// In their order. nvcc's hold those for its host compiler too.
  Options options;
  std::optional<Spelling> spelling;
  /// Why it cannot be cached, if that is known before it runs.
  std::optional<Verdict> doubt;

  /// What the output depends on that no option shows: the tools, the framework, this machine.
  Strings identity;
  /// What nvcc's own passes depend on, on this machine.
  std::string toolkit_identity;
  Helpers helpers;
  /// That of its nvcc, or of its op, to name the part that it lacks after a failure. May be null.
  std::shared_ptr<const Toolkit> toolkit;
  /// Set if the output depends on it: nvcc names private symbols after it.
  Path real_source;
  /// The folders that the tools search unasked.
  Paths builtin_dirs;
  /// The source's folder and the -I folders, if the output does not depend on where they lie.
  Paths movable_dirs;
  /// The same for the toolchain's folders.
  InstallFolders installed;
  /// The options that make it so. A given compile gets them too.
  Options path_options;
  /// torch's include folders, if what the source does not need of them may be left out.
  Paths trimmed_dirs;

  Roots roots() const { return {movable_dirs, installed}; }
  bool operator==(const Compile&) const = default;
};

/// A compile by NVRTC, or by hiprtc, which has much the same interface.
struct KernelCompile {
  Compile compile;
  /// The kernel's name. Empty for a file of kernel ops.
  std::string expression;
  /// Options that save time on a small kernel. If they make it fail, it is compiled without.
  Options shortcuts;
  /// The last include folder. Its files count in the identity, which is quicker than tracking them.
  Path own_headers = {};
  /// The lines at the start of the source that are worth precompiling, if any.
  std::string heavy_start = {};
  /// The product is then their precompiled header.
  bool precompiles = false;
  /// The AMD target, with hiprtc.
  std::string gfx = {};
  /// The precompiled header of `heavy_start`. The engine fills it in.
  Path header = {};
  /// The one CUDAOP_WHEN whose kernel is compiled, where 0 is none. Without it, all are.
  std::optional<std::int64_t> instance = {};
};

/// Objects become a library or a program, or with nvcc one object of linked device code.
struct Link {
  Tool tool = Tool::host;
  Path compiler;
  Options options;
  Paths objects;
  /// The libraries, and the options that must keep their place among them.
  Options libraries;
  Path output;
  Strings identity;
  Helpers helpers = {};
  /// The folders that the linker searches unasked.
  Paths builtin_dirs = {};
  /// A link that somebody else wrote is never cached.
  std::optional<Spelling> spelling = {};
  std::shared_ptr<const Toolkit> toolkit = {};
  /// Why not. Whatever else makes files from several inputs runs as such a link does.
  Verdict why_uncached = {Reason::links};
};

/// One run of a tool, as the engine takes it.
using Step = std::variant<Compile, Link, KernelCompile>;

/// The folders that are searched for headers and are not movable.
Paths fixed_include_dirs(const Compile& compile);
Strings values_of(const Options& options, Meaning meaning);
bool has_debug_information(const Compile& compile);
bool defines(const Compile& compile, std::string_view macro);

/// The files of known names that it leaves beside its output, such as a .gcno.
Paths side_files(const Compile& compile);

/// The files that options name as inputs, and the parts of other values that might be files.
struct NamedFiles {
  Paths read;
  Paths possible;
};
NamedFiles named_files(const Options& options);

Options all_options(const Link& link);

/// Whether nvcc's options ask for relocatable device code, or for link-time optimisation of it.
bool asks_for_relocatable_code(const Options& options);
bool asks_for_device_lto(const Options& options);

/// The GPU code that nvcc's options ask for by number. LTO code counts as what it is linked to.
Targets targets_named(const Options& options);

/// The year of "c++17", "gnu++2a" and the like.
std::optional<int> standard_named(std::string_view name);

}  // namespace cudaop::core
