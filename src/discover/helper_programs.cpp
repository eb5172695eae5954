#include "discover/helper_programs.hpp"

#include "base/files.hpp"
#include "base/hash.hpp"
#include "command/render.hpp"
#include "discover/command_tools.hpp"
#include "discover/contents.hpp"
#include "discover/facts.hpp"

namespace cudaop::core {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HelperPrograms, identity, files, lists_inputs, library_dirs)

namespace {

class HelperFinder {
 public:
  HelperFinder(const Path& host, Strings words, const Search& search)
      : command_(std::move(words)), search_(search) {
    command_.insert(command_.begin(), host.string());
    const std::string folders = ask("-print-search-dirs").out;
    // A program that appears in one of these is taken at once.
    for (const auto& folder : split(line_after(folders, "programs: =").value_or(""), ":"))
      add_once(watched, real_path(folder));
    for (const auto& folder : split(line_after(folders, "libraries: =").value_or(""), ":"))
      add_once(found.library_dirs, real_path(folder));
    add(host);
    const std::string about = ask("-v").err;
    is_gcc = contains(about, "\ngcc version ");
    for (const char* marker : {"Reading specs from ", "Configuration file: "}) {
      for (const auto line : pieces(about, "\n")) {
        if (starts_with(line, marker)) add(std::string(*line_after(line, marker)));
      }
    }
  }

  /// The answer is a bare name if the compiler leaves the search to PATH.
  std::optional<Path> add_program(const std::string& name) {
    const std::string answer =
        name[0] == '/' ? name : std::string(trim(ask("-print-prog-name=" + name).out));
    const Paths path = search_.environment.paths("PATH");
    if (name == "as" || starts_with(name, "ld")) {
      for (const auto& folder : path) add_once(watched, absolute_path(folder / name));
    }
    auto program = find_program(answer, path);
    if (program) add(*program);
    return program;
  }

  bool offers(const std::optional<Path>& program, const std::string& option) const {
    return program && contains(run(search_.question({program->string(), "--help"})).out, option);
  }

  HelperPrograms found;
  Paths watched;
  /// Each as it is called and as what lies behind that, even where both are the same.
  Paths programs;
  bool is_gcc = false;

 private:
  Outcome ask(const std::string& option) const {
    Strings command = command_;
    command.push_back(option);
    return run(search_.question(command));
  }

  void add(const Path& file) {
    for (const Path& one : {absolute_path(file), program_behind(absolute_path(file))}) {
      add_once(found.files, one);
      add_once(watched, one);
      programs.push_back(one);
    }
  }

  Strings command_;
  const Search& search_;
};

}  // namespace

HelperPrograms find_helper_programs(const Path& host, const Options& options, HelpersFor job,
                                    const std::string& wrapped, const Search& search) {
  std::string linker = "ld";
  Options choosing;
  Strings question = {"helpers of", host.string(), wrapped, std::to_string(static_cast<int>(job))};
  for (const auto& one : options) {
    if (one.tool() != Tool::host) continue;
    if (one.name() == "-f" && starts_with(one.value, "use-ld="))
      linker = (one.value[7] == '/' ? "" : "ld.") + one.value.substr(7);
    if (starts_with(one.value, "--ld-path=")) linker = absolute_path(one.value.substr(10)).string();
    if (!one.has(effect::selects_tools)) continue;
    choosing.push_back(one);
    // It may name a folder from here.
    if (is_folder(one.value)) question.push_back(real_path(one.value).string());
  }
  const Strings words = spell(Tool::host, choosing);
  append(question, words);
  question.push_back(linker);
  for (const char* name : {"PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX"}) {
    for (const auto& folder : search.environment.paths(name))
      question.push_back(name + absolute_path(folder).string());
  }
  const Fact fact(search, question);
  if (auto known = fact.recall<HelperPrograms>()) return std::move(*known);

  HelperFinder finder(host, words, search);
  if (job == HelpersFor::linking) {
    finder.found.lists_inputs = finder.offers(finder.add_program(linker), "--dependency-file");
    for (const char* name : {"collect2", "lto1"}) {
      if (finder.is_gcc) finder.add_program(name);
    }
  } else {
    finder.found.lists_inputs = finder.offers(finder.add_program("as"), "--MD") && finder.is_gcc;
    for (const auto& name : finder.is_gcc ? Strings{"cc1", "cc1plus", "objcopy"} : Strings{"clang"})
      finder.add_program(name);
  }
  finder.found.identity = hash_of_contents(finder.programs, search).get();
  fact.remember(finder.found, finder.watched);
  return finder.found;
}

}  // namespace cudaop::core
