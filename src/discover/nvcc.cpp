#include "discover/nvcc.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "discover/facts.hpp"
#include "discover/host_compilers.hpp"
#include "model/machine_json.hpp"

namespace cudaop::core {
namespace {

[[noreturn]] void not_an_nvcc(const Path& program, const std::string& what) {
  throw Error(Failure::toolchain, program.string() + " " + what);
}

std::string ask_nvcc(const Path& program, const std::string& option, const Search& search) {
  const Outcome outcome = run(search.question({program.string(), option}));
  if (!outcome.ok()) not_an_nvcc(program, option + " " + describe_failure(outcome));
  return outcome.out;
}

/// nvcc lists nothing unless it can run a host compiler, though any will do.
std::string variable_listing(const Path& program, const Search& search) {
  Strings command = {program.string(), "--dryrun", "-E", "-x", "cu", "/dev/null"};
  Outcome outcome = run(search.question(command));
  if (outcome.end != Outcome::End::exited) not_an_nvcc(program, describe_failure(outcome));
  if (!outcome.ok()) {
    if (const auto compiler = any_native_compiler(program.parent_path(), search)) {
      append(command, {"-ccbin", compiler->string()});
      outcome = run(search.question(command));
    }
  }
  return outcome.err + outcome.out;
}

Paths folders_in(const std::string& listing, const std::string& variable,
                 const std::string& option) {
  Paths folders;
  for (const auto& word : shell_words(line_after(listing, "#$ " + variable + "=").value_or(""))) {
    if (word == option) continue;
    if (starts_with(word, option)) folders.push_back(real_path(word.substr(option.size())));
    if (starts_with(word, "/")) folders.push_back(real_path(word));
  }
  return folders;
}

/// A question about a wrapper, with the variables that one is likely to read.
Strings about_wrapper(const std::string& what, const Path& wrapper, const Search& search) {
  Strings question = {what, wrapper.string()};
  for (const auto& [name, value] : search.environment.variables) {
    if (name == "PATH" || (contains(name, "CUDA") && !starts_with(name, "CUDAOP_")) ||
        starts_with(name, "NV")) {
      append(question, {name, value});
    }
  }
  return question;
}

/// nvcc finds its parts through the nvcc.profile beside the path that it was called by.
Path real_nvcc(const Path& program, const Search& search) {
  Path file = real_path(program);
  const bool script = is_script(file);
  if (is_file(file.parent_path() / "nvcc.profile")) return file;

  // A launcher such as ccache acts on the name it was called by.
  const Path& called = script || name_of(file) == "nvcc" ? file : program;
  const Fact fact(search, about_wrapper("nvcc behind", called, search));
  auto folder = fact.recall<Path>();
  if (!folder || !is_program(*folder / "nvcc")) {
    const std::string listing = variable_listing(called, search);
    folder = std::string(line_after(listing, "#$ _HERE_=").value_or(""));
    if (folder->empty() || !is_program(*folder / "nvcc")) return file;
    fact.remember(*folder, {called});
  }
  return real_path(*folder / "nvcc");
}

/// The arguments of the passes of a compile, less those that name files or the host compiler.
Strings arguments_of_passes(const Path& program, const Search& search) {
  const Strings command = {program.string(), "--dryrun", "-c", "-x", "cu", "/dev/null"};
  Strings arguments;
  for (const auto& line : split(run(search.question(command)).err, "\n")) {
    const Strings words = starts_with(line, "#$ ") ? shell_words(line) : Strings();
    if (words.size() < 3 || contains(words[1], "=")) continue;
    std::copy_if(words.begin() + 2, words.end(), std::back_inserter(arguments),
                 [](const std::string& word) {
                   return !contains(word, "tmpxft_") && !contains(word, "/../") &&
                          !contains(word, "_version=");
                 });
  }
  return arguments;
}

std::vector<int> standards_in_help(std::string_view help) {
  std::vector<int> standards;
  for (const auto word : pieces(line_after(help, "--std ").value_or(""), "{|} ")) {
    const auto year = starts_with(word, "c++") ? parse_integer(word.substr(3)) : std::nullopt;
    if (year && *year >= 11 && *year < 98) standards.push_back(static_cast<int>(*year));
  }
  sort_unique(standards);
  return standards.empty() ? std::vector{11, 14, 17} : standards;
}

}  // namespace

bool adds_options(const Path& program, const Search& search) {
  if (!is_script(program)) return false;
  const std::string script = read_file(program).value_or("");
  // CudaOp's own scripts add what CudaOp would.
  if (contains(script, "cudaop")) return false;

  Strings question = about_wrapper("adds options", program, search);
  for (const auto& [name, value] : search.environment.variables) {
    if (contains(script, name)) append(question, {name, value});
  }
  const Fact fact(search, question);
  if (const auto known = fact.recall<bool>()) return *known;
  const Strings plain = arguments_of_passes(real_nvcc(program, search), search);
  const bool adds = !plain.empty() && arguments_of_passes(program, search) != plain;
  fact.remember(adds, {program});
  return adds;
}

std::vector<Arch> architectures_in_help(std::string_view help) {
  // Prose mentions architectures too; only the lists of allowed values count.
  constexpr std::string_view marker = "Allowed values for this option:";
  std::vector<Arch> found;
  for (auto at = help.find(marker); at != std::string_view::npos; at = help.find(marker, at + 1)) {
    const auto values = help.substr(at, help.find("'.", at) - at);
    for (const auto word : pieces(values, "', \r\n")) {
      const auto arch = starts_with(word, "sm_") ? parse_arch(word.substr(3)) : std::nullopt;
      if (arch) found.push_back(*arch);
    }
  }
  sort_unique(found);
  return found;
}

void read_compiler_bounds(std::string_view host_config, Toolkit& toolkit) {
  // Bounds for vendors' variants of clang stand on lines with other tests, or before the general
  // one.
  for (const auto line : pieces(host_config, "\r\n")) {
    if (starts_with(line, "#if __GNUC__ >")) toolkit.newest_gcc = version_after(line, ">").major;
    if (starts_with(line, "#if (__clang_major__ >="))
      toolkit.newest_clang = std::max(version_after(line, ">=").major - 1, 0);
  }
}

Nvcc examine_nvcc(const Path& program, const Search& search) {
  Nvcc nvcc;
  nvcc.path = real_nvcc(program, search);
  const Fact fact(search, {"nvcc", nvcc.path.string()});
  if (auto known = fact.recall<Nvcc>()) return std::move(*known);

  const std::string banner = ask_nvcc(nvcc.path, "--version", search);
  const auto release = line_after(banner, ", release ");
  const auto version =
      release ? parse_version(line_after(*release, ", V").value_or(*release)) : std::nullopt;
  if (!version)
    not_an_nvcc(nvcc.path,
                "does not answer --version as nvcc does: " + quote(trim(banner).substr(0, 80)));
  nvcc.version = *version;

  const std::string help = ask_nvcc(nvcc.path, "--help", search);
  nvcc.architectures = architectures_in_help(help);
  nvcc.standards = standards_in_help(help);
  if (nvcc.architectures.empty()) {
    for (const auto& word : split(ask_nvcc(nvcc.path, "--list-gpu-arch", search), " \r\n")) {
      const auto arch = starts_with(word, "compute_") ? parse_arch(word.substr(8)) : std::nullopt;
      if (arch) nvcc.architectures.push_back(*arch);
    }
    sort_unique(nvcc.architectures);
  }
  if (nvcc.architectures.empty() || nvcc.architectures.front().suffix != 0) {
    not_an_nvcc(nvcc.path, "lists no GPU architectures");
  }

  const std::string listing = variable_listing(nvcc.path, search);
  nvcc.include_dirs = folders_in(listing, "INCLUDES", "-I");
  append(nvcc.include_dirs, folders_in(listing, "SYSTEM_INCLUDES", "-isystem"));
  nvcc.library_dirs = folders_in(listing, "LIBRARIES", "-L");
  if (contains(listing, "#$ _HERE_=")) {
    fact.remember(nvcc, {nvcc.path, nvcc.path.parent_path() / "nvcc.profile"});
  }
  return nvcc;
}

}  // namespace cudaop::core
