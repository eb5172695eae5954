#include "discover/command_tools.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "command/parse_command.hpp"
#include "command/render.hpp"
#include "discover/contents.hpp"
#include "discover/helper_programs.hpp"
#include "discover/host_compilers.hpp"
#include "discover/toolkit.hpp"

namespace cudaop::core {
namespace {

Options host_options_with(const Options& options, unsigned effects) {
  return options_where(
      options, [&](const Option& one) { return one.tool() == Tool::host && one.has(effects); });
}

/// A launcher or a script could add any option.
bool is_wrapper(const Path& program, Tool tool) {
  return is_script(program) || tool_named(real_path(program)) != tool;
}

/// Returns why it cannot be told for sure what the program is, if so.
std::optional<Verdict> add_host_compiler(Compile& compile, const Path& program,
                                         const Search& search) {
  const Path behind = program_behind(program);
  if (is_wrapper(behind, Tool::host)) return Verdict{Reason::wrapper, behind.string()};
  HostCompiler compiler;
  try {
    compiler = examine_compiler(
        behind, spell(Tool::host, host_options_with(compile.options, effect::selects_tools)),
        search);
  } catch (const Error& error) {
    return Verdict{Reason::trouble, program.string() + " " + error.cause()};
  }
  if (compiler.family == CompilerFamily::other)
    return Verdict{Reason::unknown_compiler, program.string()};
  // The name decides the language: clang and clang++ are one file.
  append(compile.identity, {to_string(compiler.version), behind.string()});
  append(compile.builtin_dirs, compiler.include_dirs);
  return std::nullopt;
}

/// Releases differ in whether they read NVCC_CCBIN, so without -ccbin there may be two.
Paths hosts_of_nvcc(const Compile& compile, const Path& nvcc, const Environment& environment) {
  Strings names = {environment.get("NVCC_CCBIN").value_or("gcc"), "gcc"};
  if (const Option* ccbin = last_of(compile.options, Meaning::host_compiler))
    names = {ccbin->value};
  Paths folders = {nvcc.parent_path()};
  append(folders, environment.paths("PATH"));
  Paths programs;
  for (const auto& name : names) {
    if (const auto found = find_program(is_folder(name) ? name + "/gcc" : name, folders))
      add_once(programs, *found);
  }
  return programs;
}

std::string listing_of(Strings command, const Search& search) {
  Process process = search.question(std::move(command));
  process.folder = "/";  // clang prints the working folder.
  return run(process).err;
}

/// What a wrapper such as mpicxx makes of these arguments, with the variables that it has now.
/// Empty for a compiler itself.
std::string behind_wrapper(const Path& host, const Strings& arguments, const Paths& movable,
                           const Search& search) {
  if (!is_wrapper(program_behind(host), Tool::host)) return {};
  const TemporaryFolder scratch(search.context.temporary_folder);
  Process process =
      search.question({host.string(), "-###", "-o", (scratch.path() / "out").string()});
  append(process.command, arguments);
  process.environment.variables["TMPDIR"] = scratch.path().string();
  Strings words = split(run(process).err, " \n");
  std::erase_if(words, [&](const std::string& word) {
    return contains(word, scratch.path().string()) || contains(word, "-compilation-dir");
  });
  std::string listing = join(words, " ");
  for (const auto& folder : movable) listing = replace_all(listing, folder.string(), "");
  return hash_text(listing);
}

/// For a `Compile` or a `Link`.
template <typename Command>
HelperPrograms add_helpers(Command& command, const Path& host, const Options& options,
                           HelpersFor job, const std::string& wrapped, const Search& search) {
  HelperPrograms programs = find_helper_programs(host, options, job, wrapped, search);
  command.identity.push_back(programs.identity + wrapped);
  command.helpers.lists_inputs = programs.lists_inputs;
  for (const auto& file : programs.files) command.helpers.stamps[file] = stamp_of(file);
  if (const Options native = host_options_with(options, effect::native); !native.empty()) {
    Strings words = {host.string(), "-###", "-E", "-x", "c++", "/dev/null"};
    append(words, spell(Tool::host, native));
    command.identity.push_back(listing_of(words, search));
  }
  return programs;
}

}  // namespace

Path program_behind(const Path& program) {
  Strings words;
  for (const auto& line :
       split(is_script(program) ? read_file(program, 4096).value_or("") : "", "\n")) {
    if (!starts_with(trim(line), "#")) append(words, split(line, " \t"));
  }
  const bool forwards = words.size() == 3 && words[0] == "exec" && words[1][0] == '/' &&
                        is_plain_path(words[1]) && words[2] == "\"$@\"";
  return forwards ? Path(words[1]) : program;
}

std::variant<Version, Verdict> identify_tools(Compile& compile, const Search& search) {
  const auto found = find_program(compile.compiler.string(), search.environment.paths("PATH"));
  if (!found) return Verdict{Reason::unknown_compiler, quote(compile.compiler.string())};
  Paths hosts = {*found};
  Version version;
  if (compile.tool == Tool::nvcc) {
    const Path nvcc = program_behind(*found);
    if (is_wrapper(nvcc, Tool::nvcc)) return Verdict{Reason::wrapper, nvcc.string()};
    const Toolkit toolkit = toolkit_of_nvcc(nvcc, {}, {}, search);
    version = toolkit.version;
    compile.real_source = real_path(compile.source);
    compile.identity = {nvcc.string()};
    compile.toolkit = std::make_shared<Toolkit>(toolkit);
    compile.toolkit_identity = toolkit.identity;
    compile.builtin_dirs = toolkit.nvcc->include_dirs;
    hosts = hosts_of_nvcc(compile, toolkit.nvcc->path, search.environment);
    if (hosts.empty()) return Verdict{Reason::unknown_compiler, "nvcc's host compiler"};
  }
  for (const auto& host : hosts) {
    if (const auto doubt = add_host_compiler(compile, host, search)) return *doubt;
  }
  identify_surroundings(compile, hosts[0], search);
  return version;
}

void identify_surroundings(Compile& compile, const Path& host, const Search& search) {
  std::future<std::string> of_nvcc;
  if (compile.tool == Tool::nvcc)
    of_nvcc = hash_of_contents(parts_of(*compile.toolkit->nvcc), search);
  Strings arguments = spell(Tool::host, options_where(compile.options, [](const Option& one) {
                              return one.tool() == Tool::host;
                            }));
  append(arguments, compile.tool == Tool::host ? Strings{"-c", compile.source.string()}
                                               : Strings{"-c", "-x", "c++", "/dev/null"});
  add_helpers(compile, host, compile.options, HelpersFor::compiling,
              behind_wrapper(host, arguments, compile.movable_dirs, search), search);
  if (of_nvcc.valid()) compile.identity.push_back(of_nvcc.get());
  if (std::ranges::any_of(compile.options, [](const Option& one) {
        return one.is(Tool::host, "-W") && ends_with(one.value, "missing-include-dirs");
      })) {
    for (const auto& folder : fixed_include_dirs(compile))
      compile.identity.emplace_back(is_folder(folder) ? "there" : "missing");
  }

  if (has(values_of(compile.options, Meaning::gpu_code), "native")) {
    const std::string listing = listing_of(
        {find_program(compile.compiler.string(), search.environment.paths("PATH"))
             .value_or("nvcc")
             .string(),
         "-ccbin", host.string(), "-arch=native", "--dryrun", "-E", "-x", "cu", "/dev/null"},
        search);
    const std::string_view list = line_after(listing, "__CUDA_ARCH_LIST__=").value_or("");
    compile.identity.emplace_back(list.substr(0, list.find(' ')));
  }
}

void identify_surroundings(Link& link, const Search& search) {
  if (link.tool != Tool::host) return;
  Strings arguments = spell(Tool::host, all_options(link));
  arguments.emplace_back("/dev/null");
  const std::string wrapped = behind_wrapper(link.compiler, arguments, {}, search);
  link.builtin_dirs =
      add_helpers(link, link.compiler, all_options(link), HelpersFor::linking, wrapped, search)
          .library_dirs;
  // The linker's own, which the compiler does not pass to it.
  for (const std::string& name : Strings{"lib/" + native_cpu() + "-linux-gnu", "lib64", "lib"})
    add_once(link.builtin_dirs, "/usr/local/" + name);
}

}  // namespace cudaop::core
