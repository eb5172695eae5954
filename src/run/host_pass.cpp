#include "run/host_pass.hpp"

#include "base/files.hpp"
#include "base/hash.hpp"
#include "command/parse_options.hpp"
#include "command/render.hpp"
#include "run/pass_cache.hpp"
#include "run/read_files.hpp"
#include "trim/tokens.hpp"

namespace cudaop::core {
namespace {

constexpr std::string_view fatbin_placeholder = "cudaop_fatbin_goes_here";

/// Texts that stand in the assembly, each with what is to take its place.
using Replacements = std::vector<std::pair<std::string, std::string>>;

bool can_reuse_assembly(const HostPass& pass) {
  // Debug information and the like would hold the names of temporary files.
  const auto records_paths = [](const Option& one) {
    return one.has(effect::records_paths) && one.name() != "-lineinfo" &&
           !contains(one.name(), "prefix-map");
  };
  return pass.cache != nullptr && std::ranges::none_of(pass.compile.options, records_paths) &&
         existing_named_files(pass.compile.options).empty();
}

/// Moves the GPU's code out of nvcc's file, and returns it as assembly. Empty for a file of
/// another form, which is left alone.
std::string take_out_data(const Path& fatbin) {
  std::string data;
  std::string rest;
  const std::string text = read_file(fatbin).value_or("");
  for (const auto line : pieces(text, "\n")) {
    if (line.starts_with("\".quad ") && line.ends_with("\\n\"")) {
      if (data.empty()) rest += "\"" + std::string(fatbin_placeholder) + "\\n\"\n";
      (data += line.substr(1, line.size() - 4)) += '\n';
    } else if (line.starts_with("extern const unsigned long long fatbinData[")) {
      rest += "extern const unsigned long long fatbinData[];\n";
    } else {
      (rest += line) += '\n';
    }
  }
  if (!data.empty()) write_file(fatbin, rest);
  return data;
}

std::string without_movable_dirs(std::string text, const Compile& compile) {
  for (std::size_t i = 0; i < compile.movable_dirs.size(); ++i) {
    const Path& folder = compile.movable_dirs[i];
    if (folder.is_absolute()) text = replace_all(text, folder.string(), "\x01" + std::to_string(i));
  }
  return text;
}

/// Where the text stands counts only if the compiler can be asked for that.
std::string hash_of_text(const std::string& text, const Compile& compile) {
  const bool asks_for_places = contains(text, "__builtin_LINE") ||
                               contains(text, "__builtin_FILE") ||
                               contains(text, "__builtin_source_location") || contains(text, "R\"");
  std::string counted;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    end = std::min(text.find('\n', start), text.size() - 1) + 1;
    const std::string_view line = std::string_view(text).substr(start, end - start);
    if (const auto file = marked_file(line)) {
      const bool is_nvccs = contains(*file, ".cudafe1.") || file->ends_with(".fatbin.c");
      if (asks_for_places && !is_nvccs) counted += without_movable_dirs(std::string(line), compile);
    } else if (asks_for_places || !trim(line).empty()) {
      counted += line;
    }
  }
  return hash_text(counted);
}

/// Without those that only the preprocessor and the assembler read.
Strings options_that_count(const HostPass& pass) {
  const Strings words = shell_words(pass.command);
  Options options = parse_options(Tool::host, {words.begin() + 1, words.end()}).options();
  std::erase_if(options, [](const Option& one) {
    static const std::vector<Meaning> for_preprocessor = {
        Meaning::include_dir, Meaning::other_include_dir, Meaning::forced_include,
        Meaning::macro,       Meaning::depfile_name,      Meaning::depfile_form};
    return has(for_preprocessor, one.meaning()) ||
           (one.is(Tool::host, "-Wa,") && one.value.starts_with("--MD="));
  });
  Strings kept = {words[0]};
  for (const auto& word : spell(Tool::host, options))
    kept.push_back(without_movable_dirs(word, pass.compile));
  return kept;
}

/// Whether the module id stands only in nvcc's stub and in the unnamed namespaces of system
/// headers. The user's code might compute with it, as part of the name of a type.
bool only_passes_on(const std::string& module_id, std::string_view text) {
  text = text.substr(0, text.find(".cudafe1.stub.c\" 1"));
  for (std::size_t at = text.find(module_id); at != std::string::npos;
       at = text.find(module_id, at + 1)) {
    const std::size_t start = text.rfind("\n# ", at) + 1;
    const std::string_view marker = text.substr(start, text.find('\n', start) - start);
    if (!marked_file(marker) || !marks_system_header(marker)) return false;
  }
  return true;
}

FinishedJob compile_through_cache(const HostPass& pass, const std::string& text,
                                  const Replacements& replacements) {
  const Path input = pass.scratch / "host.ii";
  const Path assembly = pass.scratch / "host.s";
  Strings key = options_that_count(pass);
  append(key, pass.compile.identity);
  append(key, {name_of(pass.compile.source), hash_of_text(text, pass.compile)});
  const CachedPass cached(pass.compile, "host compiler", key, assembly, *pass.cache);

  auto whole = cached.restore("");
  if (!whole) {
    write_file(input, text);
    whole = pass.run("host compiler",
                     {"-S", "-x", "c++-cpp-output", input.string(), "-o", assembly.string()});
    if (!whole->outcome.ok()) return *whole;
    // A message would name lines that may have moved.
    if (whole->outcome.err.empty()) cached.keep(*whole, "");
  }
  std::string code = read_file(assembly).value_or("");
  for (const auto& [placeholder, value] : replacements)
    code = replace_all(code, placeholder, value);
  write_file(assembly, code);
  add_job(*whole, pass.run("assembler", {"-c", "-x", "assembler", assembly.string(), "-o",
                                         pass.compile.output.string()}));
  return *whole;
}

}  // namespace

FinishedJob HostPass::run(const std::string& pass, const Strings& more) const {
  Process shell = process;
  shell.command = {"/bin/sh", "-c", "exec " + command + " " + shell_line(more)};
  const Job job{name_of(compile.source) + " (" + pass + ")", pass,
                pass == "host compiler" ? bytes_to_compile(compile) : small_job_bytes};
  return run_job(std::move(shell), job, history, context);
}

FinishedJob HostPass::compile_preprocessed(const Path& file) const {
  if (can_reuse_assembly(*this))
    return compile_through_cache(*this, read_input(file, SIZE_MAX - 1), {});
  return run("host compiler",
             {"-c", "-x", "c++-cpp-output", file.string(), "-o", compile.output.string()});
}

FinishedJob HostPass::compile_generated(const Path& file, const Path& fatbin,
                                        const std::string& module_id) const {
  const std::string data = can_reuse_assembly(*this) ? take_out_data(fatbin) : "";
  if (data.empty()) return run("host compiler", {file.string(), "-o", compile.output.string()});

  const Path preprocessed = scratch / "generated.ii";
  FinishedJob whole = run("host preprocessor", {"-E", file.string(), "-o", preprocessed.string()});
  if (!whole.outcome.ok()) return whole;
  std::string text = read_input(preprocessed, SIZE_MAX - 1);
  // The assembly would otherwise hold the name of a temporary file.
  text = replace_all(text, file.string(), "generated.cudafe1.cpp");
  Replacements replacements = {{std::string(fatbin_placeholder), data}};

  // The module id changes with every edit.
  std::string placeholder = "_cudaop_module";
  if (module_id.size() >= placeholder.size() && only_passes_on(module_id, text)) {
    placeholder.resize(module_id.size(), '_');
    text = replace_all(text, module_id, placeholder);
    replacements.emplace_back(placeholder, module_id);
  }
  add_job(whole, compile_through_cache(*this, text, replacements));
  return whole;
}

}  // namespace cudaop::core
