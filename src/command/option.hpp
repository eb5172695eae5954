#pragma once

#include <string_view>

#include "base/path.hpp"

namespace cudaop::core {

/// Who reads an option. `host` is gcc or clang.
enum class Tool { nvcc, host, linker, nvrtc };

/// How an option gets its value.
enum class Takes {
  nothing,
  /// The rest of the word: -std=c++17, and whole families such as -f and -W.
  joined,
  /// The next word: -Xlinker --trace.
  next,
  /// Either: -Idir, -I dir.
  joined_or_next,
  /// After "=" or as the next word. nvcc's -I, -O and the like also take it joined.
  value,
  /// The same, and commas separate several.
  list,
};

enum class Meaning {
  plain,
  /// Not in the table, or handed to a program that has none. Its effects could be any.
  unknown,
  /// A word that is no option.
  input,
  /// Compile one source to one file: -c, -S, -ptx.
  product,
  /// Do something else: preprocess, print a version, archive.
  other_job,
  output,
  language,
  standard,
  optimisation,
  include_dir,
  other_include_dir,
  forced_include,
  macro,
  depfile,
  depfile_without_system_headers,
  depfile_name,
  /// Shapes the rule in the depfile: -MT, -MP.
  depfile_form,
  gpu_code,
  host_compiler,
  library,
  library_dir,
  /// Says what the linker does about undefined symbols.
  undefined_symbols,
  /// Its value holds options, which the parser reads in its place.
  to_host,
  to_linker,
  options_file,
};

/// What an option means for the cache and for other steps. These combine with `|`.
namespace effect {
/// Reads or writes something that cannot be followed.
constexpr unsigned uncacheable = 1U << 0U;
/// The value is a file that it reads.
constexpr unsigned reads_file = 1U << 1U;
/// The value is free text, of which a part might be a file.
constexpr unsigned may_name_file = 1U << 2U;
/// Leaves files beside the output: the one of `OptionSpec::ending`, or without that any number.
constexpr unsigned writes_files = 1U << 3U;
/// Stands for this machine's processor or GPUs.
constexpr unsigned native = 1U << 4U;
/// The output holds the paths of the sources and of the working folder.
constexpr unsigned records_paths = 1U << 5U;
/// Changes which programs and standard headers the compiler uses.
constexpr unsigned selects_tools = 1U << 6U;
/// Objects compiled with it link only if the link gets it too.
constexpr unsigned links_too = 1U << 7U;
/// The output holds its own path, beside which the program writes when it runs.
constexpr unsigned records_output = 1U << 8U;
/// Its value is written as a word of its own, the only form that ccache and sccache know.
constexpr unsigned apart = 1U << 9U;
}  // namespace effect

/// A row of an option table.
struct OptionSpec {
  Tool tool;
  /// Every spelling. The first is the one that CudaOp writes.
  std::vector<std::string_view> names;
  Takes takes;
  Meaning meaning;
  unsigned effects;
  /// The ending of the file that it makes.
  std::string_view ending;
};

/// One option with one value, which is plain text with no quoting left in it.
struct Option {
  const OptionSpec* spec = nullptr;
  std::string value = {};

  bool operator==(const Option&) const = default;
  Tool tool() const { return spec->tool; }
  /// Empty for an input or an unknown option, whose value is the whole word.
  std::string_view name() const { return spec->names[0]; }
  Meaning meaning() const { return spec->meaning; }
  bool has(unsigned effects) const { return (spec->effects & effects) != 0; }
  bool is(Tool reader, std::string_view first_name) const {
    return tool() == reader && name() == first_name;
  }
};
using Options = std::vector<Option>;

const std::vector<OptionSpec>& option_table(Tool tool);

/// The option of that exact name, which must be in the table.
Option option(Tool tool, std::string_view name, std::string value = {});
Option input_file(Tool tool, std::string word);
Option unknown_option(Tool tool, std::string word);

/// The last of that meaning, or null.
const Option* last_of(const Options& options, Meaning meaning);
/// The first with one of these effects, or null.
const Option* first_with(const Options& options, unsigned effects);
bool has_option(const Options& options, Tool tool, std::string_view name);

template <typename Test>
Options options_where(const Options& options, const Test& test) {
  Options chosen;
  std::ranges::copy_if(options, std::back_inserter(chosen), test);
  return chosen;
}

/// Removes the options of that meaning, and returns them.
Options take_options(Options& options, Meaning meaning);

}  // namespace cudaop::core
