#include "discover/search.hpp"

#include <sys/utsname.h>

#include "base/cache_folder.hpp"
#include "base/files.hpp"

namespace cudaop::core {

Search::Search(const Context& of_run, Facts facts)
    : context(of_run),
      environment(of_run.environment),
      system_root(environment.get("CUDAOP_SYSTEM_ROOT").value_or("")),
      time_limit(std::chrono::seconds(context.positive("CUDAOP_PROBE_TIMEOUT").value_or(15))),
      forget(facts == Facts::renew) {
  if (environment.flag("CUDAOP_NO_CACHE")) return;
  const Path& cache = context.cache_folder;
  prepare_cache_folder(cache, environment);
  // Facts name programs to run, so they need the same trust as compiled code.
  if (is_folder(cache) && !why_untrusted(cache, environment)) facts_folder = cache / "v1/facts";
}

Paths Search::loader_path() const {
  Paths folders = environment.paths("LD_LIBRARY_PATH");
  const Path configuration = system("/etc/ld.so.conf.d");
  for (const auto& name : list_folder(configuration)) {
    const std::string text = read_file(configuration / name, 65536).value_or("");
    for (const auto& line : split(text, "\r\n")) {
      if (line[0] == '/') add_once(folders, system(std::string(trim(line))));
    }
  }
  for (const char* place : {"/usr/lib64", "/usr/lib"}) add_once(folders, system(place));
  return folders;
}

Process Search::question(Strings command) const {
  Process process = context.process(std::move(command));
  process.environment.unset({"LANGUAGE", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"});
  process.environment.variables["LC_ALL"] = "C";
  process.environment.variables["TMPDIR"] = context.temporary_folder.string();
  process.time_limit = time_limit;
  return process;
}

Path path_from_setting(const std::string& value, const Environment& environment) {
  std::string text = value;
  if (file_status(text.c_str())) return absolute_path(text);
  if (text.size() > 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0]) {
    text = text.substr(1, text.size() - 2);
  }
  if (starts_with(text, "~/")) text = environment.get("HOME").value_or("~") + text.substr(1);
  return absolute_path(text);
}

ProgramSetting parse_program_setting(const std::string& value, const Search& search) {
  const Path whole = path_from_setting(value, search.environment);
  if (contains(value, "/") && file_status(whole.c_str())) return {whole, {}, is_program(whole)};

  // CMake separates a compiler from its options with semicolons.
  Strings words = contains(value, ";") ? split(value, ";") : shell_words(value);
  const Strings launchers = {"ccache", "sccache", "distcc", "icecc", "buildcache"};
  while (words.size() > 1 && has(launchers, name_of(words[0]))) words.erase(words.begin());
  if (words.empty()) return {value, {}, false};
  const std::string name =
      contains(words[0], "/") ? path_from_setting(words[0], search.environment).string() : words[0];
  const auto program = find_program(name, search.environment.paths("PATH"));
  return {program.value_or(name), Strings(words.begin() + 1, words.end()), program.has_value()};
}

std::string native_cpu() {
  utsname system{};
  ::uname(&system);
  return static_cast<const char*>(system.machine);
}

std::string describe_failure(const Outcome& outcome) {
  const auto lines = pieces(trim(outcome.err.empty() ? outcome.out : outcome.err), "\r\n");
  if (outcome.end == Outcome::End::timed_out)
    return outcome.ending() + " (CUDAOP_PROBE_TIMEOUT sets the seconds)";
  return outcome.ending() + (lines.empty() ? "" : ": " + quote(lines.front()));
}

}  // namespace cudaop::core
