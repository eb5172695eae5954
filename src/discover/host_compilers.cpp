#include "discover/host_compilers.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "command/parse_command.hpp"
#include "command/parse_options.hpp"
#include "discover/facts.hpp"
#include "discover/fetched.hpp"
#include "model/machine_json.hpp"

namespace cudaop::core {
namespace {

/// nvcc takes a C compiler or a folder too, but linking needs the C++ driver.
Path cxx_driver(const Path& program) {
  if (is_folder(program)) return program / "g++";
  const std::string name = name_of(program);
  if (contains(name, "++")) return program;
  const std::string sibling =
      name == "cc" ? "c++" : replace_all(replace_all(name, "gcc", "g++"), "clang", "clang++");
  return is_program(program.parent_path() / sibling) ? program.parent_path() / sibling : program;
}

void read_macros(const std::string& macros, HostCompiler& compiler) {
  const auto defined = [&](const std::string& name) {
    return contains(macros, "#define " + name + " ");
  };
  const auto number = [&](const std::string& name) {
    return version_after(macros, "#define " + name + " ").major;
  };
  const Strings vendors = {"__INTEL_COMPILER", "__INTEL_LLVM_COMPILER",
                           "__NVCOMPILER",     "__PGI",
                           "__cray__",         "_CRAYC",
                           "__ibmxl__",        "__FUJITSU",
                           "__CLANG_FUJITSU",  "__ARM_LINUX_COMPILER__"};
  if (std::ranges::any_of(vendors, defined)) {
    compiler.family = CompilerFamily::other;
  } else if (defined("__clang__")) {
    compiler.family = CompilerFamily::clang;
    compiler.version = {number("__clang_major__"), number("__clang_minor__"),
                        number("__clang_patchlevel__")};
  } else if (defined("__GNUC__")) {
    compiler.family = CompilerFamily::gcc;
    compiler.version = {number("__GNUC__"), number("__GNUC_MINOR__"),
                        number("__GNUC_PATCHLEVEL__")};
  }
  compiler.cpu = defined("__x86_64__")      ? "x86_64"
                 : defined("__aarch64__")   ? "aarch64"
                 : defined("__powerpc64__") ? "ppc64le"
                                            : "another processor";
}

/// Reads the include folders from the output of -v, and returns the program that does the
/// compiling.
Path read_verbose_output(const std::string& output, HostCompiler& compiler) {
  Path back_end;
  bool in_list = false;
  for (const auto line : pieces(output, "\r\n")) {
    // The compiler searches these as soon as they are there.
    if (const auto absent = line_after(line, "ignoring nonexistent directory \""))
      compiler.include_dirs.push_back(
          real_path(std::string(absent->substr(0, absent->rfind('"')))));
    if (starts_with(line, "End of search list")) in_list = false;
    if (in_list) compiler.include_dirs.push_back(real_path(std::string(trim(line))));
    if (starts_with(line, "#include <...> search starts here")) in_list = true;
    if (contains(line, "/cc1plus ") || contains(line, " -cc1 ")) back_end = shell_words(line).at(0);
  }
  return back_end;
}

Candidate<HostCompiler> examine_setting(const Setting& setting, Standing standing,
                                        const Search& search) {
  Candidate<HostCompiler> candidate{setting, standing, {}, {}};
  const ProgramSetting given = parse_program_setting(setting.value, search);
  candidate.thing.path =
      given.found || is_folder(given.program) ? cxx_driver(given.program) : given.program;
  try {
    if (!candidate.thing.path.is_absolute() || !is_program(candidate.thing.path)) {
      throw Error(Failure::toolchain, "does not exist or is not executable");
    }
    candidate.thing = examine_compiler(candidate.thing.path, given.options, search);
  } catch (const Error& error) {
    candidate.failure = error.what();
  }
  return candidate;
}

/// g++, clang++-15, x86_64-conda-linux-gnu-g++ and the like.
bool is_compiler_name(std::string_view name) {
  const auto plus = name.rfind("g++");
  if (plus == std::string_view::npos) return false;
  const auto suffix = name.substr(plus + 3);
  const auto stem = name.substr(0, plus);
  return suffix.find_first_not_of("-.0123456789") == std::string_view::npos &&
         (stem.empty() || stem == "clan" || contains(stem, "-linux-"));
}

/// The compilers in a folder. Folders such as /usr/bin are large, so the answer is remembered.
Paths compilers_in(const Path& folder, const Search& search) {
  if (!is_folder(folder)) return {};
  const Fact fact(search, {"compilers in", folder.string()});
  if (auto known = fact.recall<Paths>()) return std::move(*known);
  Paths found;
  for (const auto& name : list_folder(folder)) {
    if (is_compiler_name(name) && is_program(folder / name)) found.push_back(folder / name);
  }
  fact.remember(found, {folder});
  return found;
}

}  // namespace

HostCompiler examine_compiler(const Path& program, const Strings& options, const Search& search) {
  Strings command = {program.string()};
  append(command, options);
  Strings question = command;
  for (const char* name :
       {"CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH", "GCC_EXEC_PREFIX", "COMPILER_PATH"}) {
    question.push_back(search.environment.get(name).value_or(""));
  }
  // Options may name folders from here.
  for (const auto& one : parse_options(Tool::host, options).options()) {
    if (one.has(effect::selects_tools) && is_folder(one.value))
      question.push_back(real_path(one.value).string());
  }
  // What a script or a launcher runs can change while the file itself stays the same.
  const Path file = real_path(program);
  const bool stable = !is_script(file) && (contains(name_of(file), "++") ||
                                           starts_with(name_of(file), "clang") || tool_named(file));
  const Fact fact(search, {"host compiler", hash_list(question)});
  if (auto known = stable ? fact.recall<HostCompiler>() : std::nullopt) return std::move(*known);

  append(command, {"-x", "c++", "-E", "-dM", "-v", "/dev/null"});
  const Outcome outcome = run(search.question(command));
  if (!outcome.ok()) throw Error(Failure::toolchain, describe_failure(outcome));
  if (!contains(outcome.out, "#define __cplusplus"))
    throw Error(Failure::toolchain, "does not answer as a C++ compiler does");

  HostCompiler compiler;
  compiler.path = program;
  compiler.options = options;
  read_macros(outcome.out, compiler);
  const Path back_end = read_verbose_output(outcome.err, compiler);
  Strings macros = split(outcome.out, "\n");
  std::sort(macros.begin(), macros.end());
  question[0] = file.string();
  append(question, {size_and_time(file), size_and_time(back_end)});
  compiler.identity = hash_list(
      {hash_list(question), hash_list(macros), hash_list(to_strings(compiler.include_dirs))});
  // clang takes the headers of the newest installed gcc.
  if (stable) fact.remember(compiler, {program, back_end, "/usr/include/c++"});
  return compiler;
}

std::vector<Candidate<HostCompiler>> named_compilers(const Request& request, const Search& search) {
  std::vector<Candidate<HostCompiler>> candidates;
  for (const auto& order : request.compiler_orders)
    candidates.push_back(examine_setting(order, Standing::order, search));
  for (const auto& hint : request.compiler_hints)
    candidates.push_back(examine_setting(hint, Standing::hint, search));
  for (const char* name : {"g++", "c++"}) {
    const auto program =
        candidates.empty() ? find_program(name, search.environment.paths("PATH")) : std::nullopt;
    if (!program) continue;
    candidates.push_back(
        examine_setting({"the default on PATH", program->string()}, Standing::hint, search));
    candidates.back().is_default = true;
  }
  const auto put_first = [&](const Settings& settings, Standing standing) {
    for (auto setting = settings.rbegin(); setting != settings.rend(); ++setting)
      candidates.insert(candidates.begin(), examine_setting(*setting, standing, search))
          ->only_for_nvcc = true;
  };
  if (request.compiler_orders.empty()) put_first(request.nvcc_host_hints, Standing::hint);
  put_first(request.nvcc_host_orders, Standing::order);
  return candidates;
}

std::optional<Path> any_native_compiler(const Path& folder, const Search& search) {
  Paths folders = search.environment.paths("PATH");
  append(folders, {folder, "/usr/bin"});
  if (const auto own = fetched(compiler_folder, search.context)) folders.push_back(*own / "bin");
  for (const auto& place : folders) {
    for (const auto& program : compilers_in(absolute_path(place), search)) {
      const std::string name = name_of(program);
      if (!is_script(program) && (!contains(name, "-linux-") || starts_with(name, native_cpu())))
        return program;
    }
  }
  return std::nullopt;
}

void add_installed_compilers(Machine& machine, const Search& search) {
  Paths folders = search.environment.paths("PATH");
  for (const auto& toolkit : machine.toolkits) {
    if (toolkit.thing.nvcc) folders.push_back(toolkit.thing.nvcc->path.parent_path());
  }
  for (const auto& toolset : entries_newest_first(search.system("/opt/rh")))
    folders.push_back(toolset / "root/usr/bin");
  folders.push_back(search.system("/usr/bin"));
  const auto own = fetched(compiler_folder, search.context);
  if (own) folders.push_back(*own / "bin");

  Paths seen;
  for (const auto& candidate : machine.compilers) seen.push_back(real_path(candidate.thing.path));
  for (const auto& folder : folders) {
    if (has(seen, real_path(folder))) continue;
    seen.push_back(real_path(folder));
    for (const auto& program : compilers_in(absolute_path(folder), search)) {
      const Path file = real_path(program);
      if (has(seen, file) || ends_with(name_of(file), "ccache") || name_of(file) == "distcc")
        continue;
      seen.push_back(file);
      const bool is_fetched = own && folder == *own / "bin";
      const Setting origin{is_fetched ? "cudaop fetch" : "the installed compilers",
                           program.string()};
      machine.compilers.push_back(examine_setting(origin, Standing::found, search));
      machine.compilers.back().is_last_resort = is_fetched;
    }
  }
}

}  // namespace cudaop::core
