#include "cache/key.hpp"

#include "base/files.hpp"
#include "base/hash.hpp"

namespace cudaop::core {
namespace {

const Strings include_variables = {"CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"};
// tests/compile/test_oracle.py finds the variables that the tools read.
const Strings host_variables = {"GCC_EXEC_PREFIX", "COMPILER_PATH", "SOURCE_DATE_EPOCH",
                                "GCC_ROOT",        "G++_ROOT",      "BINUTILS_ROOT"};
const Strings nvcc_option_variables = {"INCLUDES",      "SYSTEM_INCLUDES", "LIBRARIES",
                                       "CUDAFE_FLAGS",  "NVVM_FLAGS",      "PTXAS_FLAGS",
                                       "OCG_FLAGS",     "NVLINK_FLAGS",    "LLVMC_FLAGS",
                                       "LLVMDIS_FLAGS", "NVASM_FLAGS",     "NVDISASM_FLAGS"};
const Strings nvcc_part_variables = {"NV_NVVM_VERSION",        "NVVM_IR_VER_CHK",   "NVVMCCWIZ",
                                     "LLVM_OVERRIDE_PRODUCER", "EDG_BASE",          "USR_INCLUDE",
                                     "EDG_MODULES_PATH",       "DUMP_KNOBS_TO_FILE"};

std::string hash_variables(const Strings& names, const Environment& environment) {
  Strings values;
  for (const auto& name : names) {
    const auto found = environment.variables.find(name);
    values.push_back(found == environment.variables.end() ? "" : "=" + found->second);
  }
  return hash_list(values);
}

/// The texts of the files of options that a text names, and of those that they name.
void add_options_files(Strings& texts, const std::string& text, Strings& seen) {
  if (!contains(text, "@") && !contains(text, "-optf") && !contains(text, "-options-file")) return;
  for (const auto& word : split(text, " \t\r\n@=,\"'")) {
    if (has(seen, word) || !is_file(word)) continue;
    seen.push_back(word);
    const std::string inner = read_file(word).value_or("");
    texts.push_back(inner);
    add_options_files(texts, inner, seen);
  }
}

/// Such an option only leads a tool to a file, and the record or the identity has its contents.
bool leads_to_files(const Option& one) {
  return has(std::array{Meaning::include_dir, Meaning::other_include_dir, Meaning::forced_include,
                        Meaning::host_compiler, Meaning::library_dir},
             one.meaning());
}

std::string hash_options(const Options& options, const Roots& roots = {}) {
  std::map<std::string, std::string> numbers;
  for (const auto& folder : roots.movable)
    numbers.emplace(folder.string(), std::to_string(numbers.size()));
  Strings fields;
  for (const auto& one : options) {
    const bool moves = one.meaning() == Meaning::include_dir && numbers.contains(one.value);
    append(fields, {std::to_string(static_cast<int>(one.tool())) + (moves ? "movable" : ""),
                    std::string(one.name()),
                    moves                 ? numbers[one.value]
                    : leads_to_files(one) ? roots.installed.numbered_path(one.value)
                                          : one.value});
  }
  return hash_list(fields);
}

bool is_a_path(const std::string& field) { return field.starts_with('/'); }

/// Where the tools are. That counts among the options, since some of those decide how it is named.
std::string hash_places(const Compile& compile) {
  Strings places = {compile.compiler.string()};
  std::ranges::copy_if(compile.identity, std::back_inserter(places), is_a_path);
  append(places, to_strings(compile.builtin_dirs));
  for (auto& place : places) place = compile.installed.numbered_path(place);
  append(places, compile.installed.nesting());
  return hash_list(places);
}

std::string hash_toolchain(Strings identity) {
  std::erase_if(identity, is_a_path);
  return hash_list(identity);
}

/// An empty entry in such a list stands for the working folder.
void add_listed_folders(Paths& folders, const std::string& variable,
                        const Environment& environment) {
  append(folders, environment.paths(variable));
  const auto text = environment.get(variable);
  if (text && contains(":" + *text + ":", "::")) add_once(folders, ".");
}

SearchedFolders header_folders(const Compile& compile, const Environment& environment) {
  SearchedFolders folders{compile.movable_dirs, fixed_include_dirs(compile), compile.installed};
  for (const auto& name : include_variables) add_listed_folders(folders.fixed, name, environment);
  folders.definitions = values_of(compile.options, Meaning::macro);
  folders.edited_sources = {compile.source};
  for (const auto& name : values_of(compile.options, Meaning::forced_include))
    folders.edited_sources.emplace_back(name);
  for (const auto& folder : values_of(compile.options, Meaning::include_dir))
    folders.edited_folders.emplace_back(folder);
  // nvcc and NVRTC preprocess in a way that takes no precompiled header.
  if (compile.tool == Tool::host || compile.language != Language::cuda) {
    folders.source = compile.source;
    folders.forced = values_of(compile.options, Meaning::forced_include);
  } else if (compile.tool == Tool::nvcc) {
    folders.implied_first = "cuda_runtime.h";
    folders.implied = {folders.implied_first, "crt/host_runtime.h", "fatbinary_section.h",
                       "stdc-predef.h.gch"};
  }
  return folders;
}

SearchedFolders library_folders(const Link& link, const Environment& environment) {
  SearchedFolders folders;
  for (const auto& folder : values_of(all_options(link), Meaning::library_dir))
    add_once(folders.fixed, folder);
  add_listed_folders(folders.fixed, "LIBRARY_PATH", environment);
  for (const auto& folder : link.builtin_dirs) add_once(folders.fixed, folder);
  return folders;
}

/// Debug information names it. -lineinfo does so only to complete a relative path.
bool records_working_folder(const Compile& compile, const Environment& environment) {
  const Options recording = options_where(
      compile.options, [](const Option& one) { return one.has(effect::records_paths); });
  if (recording.empty()) return false;
  const auto is_lineinfo = [](const Option& one) { return one.is(Tool::nvcc, "-lineinfo"); };
  if (!std::ranges::all_of(recording, is_lineinfo) || !compile.movable_dirs.empty()) return true;
  return std::ranges::any_of(header_folders(compile, environment).fixed,
                             [](const Path& folder) { return folder.is_relative(); });
}

}  // namespace

std::string hash_tool_variables(Tool tool, Strings names, const Environment& environment) {
  append(names, host_variables);
  if (tool != Tool::nvcc) return hash_variables(names, environment);
  Strings texts;
  Strings seen;
  append(names, nvcc_option_variables);
  append(names, nvcc_part_variables);
  for (const auto& name : nvcc_option_variables)
    add_options_files(texts, environment.get(name).value_or(""), seen);
  return hash_variables(names, environment) + (texts.empty() ? "" : hash_list(texts));
}

std::string Key::hash() const { return hash_list(parts()); }

Key key_of(const Compile& compile, const std::string& source_hash, const Context& context) {
  const InstallFolders& installed = compile.installed;
  Strings options = {hash_places(compile), std::string(compile.product.name()),
                     hash_options(compile.options, compile.roots())};
  if (const auto& spelling = compile.spelling) {
    // A compiler may refuse one spelling of what it accepts in another, or quote it in a warning.
    Strings words = spelling->arguments;
    for (const auto& [file, text] : spelling->files) words.push_back(text);
    for (auto& word : words) word = installed.numbered(word);
    append(options, {hash_list(words), hash_list(spelling->variables)});
    // The depfile is stored as it was written, with the output as its target.
    if (compile.depfile)
      append(options, {compile.depfile->system_headers ? "-MD" : "-MMD", compile.output.string()});
  }
  const bool names_output =
      first_with(compile.options, effect::writes_files | effect::records_output) != nullptr;
  if (names_output) options.push_back(compile.output.string());
  if (names_output || records_working_folder(compile, context.environment))
    options.push_back(context.working_folder.string());
  return {
      hash_list({source_hash, compile.real_source.string(),
                 compile.movable_dirs.empty() ? compile.source.string() : name_of(compile.source)}),
      hash_toolchain(compile.identity), hash_list(options),
      hash_tool_variables(compile.tool, include_variables, context.environment)};
}

Key key_of(const KernelCompile& kernel, const std::string& source_hash, const Context& context) {
  Key key = key_of(kernel.compile, source_hash, context);
  const std::string instance = kernel.instance ? std::to_string(*kernel.instance) : "";
  key.options = hash_list(
      {key.options, kernel.expression, kernel.precompiles ? "header" : "with PTX" + instance});
  return key;
}

Key key_of(const Link& link, const Strings& object_hashes, const Context& context) {
  return {
      hash_list(object_hashes), hash_list(link.identity),
      hash_list({link.compiler.string(), hash_options(link.options), hash_options(link.libraries),
                 name_of(link.output)}),
      hash_tool_variables(link.tool, {"LIBRARY_PATH", "LD_RUN_PATH", "GNUTARGET", "LDEMULATION"},
                          context.environment)};
}

Verdict explain_new_key(const Strings& earlier, const Key& key, const std::string& inputs_name) {
  const Strings now = key.parts();
  if (earlier.size() != now.size()) return {Reason::never_built};
  const std::vector<Verdict> parts = {{Reason::source_changed, inputs_name},
                                      {Reason::toolchain_changed, "the toolchain or framework"},
                                      {Reason::options_changed, "the options or targets"},
                                      {Reason::environment_changed, "the compilers' environment"}};
  std::optional<Verdict> miss;
  for (std::size_t i = 0; i < now.size(); ++i) {
    if (earlier[i] == now[i]) continue;
    miss = miss ? Verdict{miss->reason, miss->subject + " and " + parts[i].subject} : parts[i];
  }
  return miss.value_or(Verdict{Reason::entry_removed});
}

std::string message_style(const Environment& environment, std::optional<int> terminal_width) {
  const Strings names = {"LANG",        "LANGUAGE",
                         "LC_ALL",      "LC_CTYPE",
                         "LC_MESSAGES", "COLUMNS",
                         "TERM",        "COLORTERM",
                         "NO_COLOR",    "NOCOLOR",
                         "TERM_URLS",   "GCC_COLORS",
                         "GCC_URLS",    "GCC_EXTRA_DIAGNOSTIC_OUTPUT",
                         "EDG_COLORS"};
  return hash_list(
      {hash_variables(names, environment), std::to_string(terminal_width.value_or(-1))});
}

SearchedFolders searched_folders(const Step& step, const Environment& environment) {
  if (const auto* link = std::get_if<Link>(&step)) return library_folders(*link, environment);
  const auto* kernel = std::get_if<KernelCompile>(&step);
  return header_folders(kernel != nullptr ? kernel->compile : std::get<Compile>(step), environment);
}

}  // namespace cudaop::core
