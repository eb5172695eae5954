#include "discover/python.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "discover/facts.hpp"
#include "discover/fetched.hpp"
#include "model/machine_json.hpp"

namespace cudaop::core {
namespace {

// The marker sets the answer apart from whatever start-up hooks print. An editable install is on no
// search path, so the finders are asked for the frameworks too; that imports nothing.
constexpr const char* python_question = R"(
import sys
sys.path[:] = [p for p in sys.path if p]
import importlib.util, os, site, sysconfig
paths = list(sys.path)
for name in ("torch", "jaxlib"):
    spec = importlib.util.find_spec(name)
    if spec and spec.origin:
        paths.append(os.path.dirname(os.path.dirname(spec.origin)))
paths.append(site.getusersitepackages())
answer = [sys.executable, sysconfig.get_config_var("EXT_SUFFIX"), sysconfig.get_path("include", "posix_prefix"), str(site.ENABLE_USER_SITE)]
sys.stdout.flush()
sys.stdout.buffer.write(b"\0".join(map(os.fsencode, ["cudaop-answer"] + answer + paths)) + b"\0")
)";

/// The interpreter of the virtual or conda environment whose site-packages hold this tool.
std::optional<Path> own_interpreter() {
  const std::string tool = own_executable().string();
  const Path prefix = tool.substr(0, tool.rfind("/lib/python3"));
  const bool is_environment = is_file(prefix / "pyvenv.cfg") || is_folder(prefix / "conda-meta");
  return is_environment && ends_with(tool, "/site-packages/cudaop/bin/cudaop")
             ? find_program("python3", {prefix / "bin"})
             : std::nullopt;
}

Path python_program(const Request& request, const Search& search) {
  if (request.python) {
    const ProgramSetting given = parse_program_setting(request.python->value, search);
    if (is_folder(given.program) && is_program(given.program / "bin/python3"))
      return given.program / "bin/python3";
    if (given.found) return given.program;
    throw Error(Failure::toolchain,
                request.python->said() + " does not exist or is not executable");
  }
  if (const auto own = own_interpreter()) return *own;
  Paths folders;
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const auto prefix = search.environment.get(name)) folders.push_back(Path(*prefix) / "bin");
  }
  append(folders, search.environment.paths("PATH"));
  for (const char* name : {"python3", "python"}) {
    if (const auto program = find_program(name, folders)) return *program;
  }
  throw Error(Failure::toolchain, "there is no python3 on PATH");
}

/// What decides the interpreter behind a shim of pyenv, asdf or mise.
struct ShimInputs {
  Strings settings;
  Paths files;
};

ShimInputs inputs_of_shim(const Path& shim, const Context& context) {
  ShimInputs inputs{{context.working_folder.string()}, {}};
  for (const auto& [name, value] : context.environment.variables) {
    // With the version "system", a shim goes on along PATH.
    if (name == "PATH" || starts_with(name, "PYENV_") || starts_with(name, "ASDF_") ||
        starts_with(name, "MISE_"))
      append(inputs.settings, {name, value});
  }
  const Path manager = shim.parent_path().parent_path();
  const Path home = context.environment.get("HOME").value_or("/");
  inputs.files = {manager / "version", manager / "versions", manager / "installs/python",
                  home / ".tool-versions", home / ".config/mise/config.toml"};
  Paths starts = {context.working_folder};
  append(starts, context.environment.paths("PYENV_DIR"));
  for (const auto& start : starts) {
    for (Path folder = start; !folder.empty();
         folder = folder == "/" ? Path() : folder.parent_path()) {
      for (const char* name : {".python-version", ".tool-versions", "mise.toml", ".mise.toml"})
        inputs.files.push_back(folder / name);
    }
  }
  return inputs;
}

Python ask_python(const Path& program, const Search& search) {
  Strings question = {"python", program.string()};
  for (const char* name :
       {"PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "HOME"}) {
    question.push_back(search.environment.get(name).value_or(""));
  }
  for (const auto& entry : search.environment.paths("PYTHONPATH"))
    question.push_back(absolute_path(entry).string());
  // Any other script may pick another interpreter from one call to the next.
  const bool is_shim = name_of(program.parent_path()) == "shims";
  const bool stable = is_shim || !is_script(program);
  const ShimInputs shim = is_shim ? inputs_of_shim(program, search.context) : ShimInputs();
  append(question, shim.settings);
  const Fact fact(search, question);
  if (auto known = stable ? fact.recall<Python>() : std::nullopt) return std::move(*known);

  const Outcome outcome = run(search.question({program.string(), "-c", python_question}));
  const auto start = outcome.out.find("cudaop-answer");
  const Strings fields =
      start == std::string::npos ? Strings() : split(outcome.out.substr(start), {"\0", 1});
  if (!outcome.ok() || fields.size() < 6) {
    throw Error(Failure::toolchain, program.string() + " " +
                                        (outcome.ok() ? "does not answer as Python 3 does"
                                                      : describe_failure(outcome)));
  }
  Python python{fields[1], is_file(Path(fields[3]) / "Python.h") ? fields[3] : "", fields[2], {}};
  Paths watched(fields.begin() + 5, fields.end());
  for (const auto& folder : watched) {
    // The user's folder is watched in any case, since creating it puts it on the path.
    const bool searched = &folder != &watched.back() || fields[4] == "True";
    if (searched && is_folder(folder)) add_once(python.search_path, absolute_path(folder));
  }
  append(watched, {program, Path(fields[3]) / "Python.h", program.parent_path() / "../pyvenv.cfg"});
  append(watched, shim.files);
  watched.push_back(python.executable);
  if (stable) fact.remember(python, watched);
  return python;
}

}  // namespace

Python find_python(const Request& request, const Search& search) {
  Python python = ask_python(python_program(request, search), search);
  Paths search_path = request.python_path;
  for (const auto& folder : python.search_path) add_once(search_path, folder);
  python.search_path = search_path;
  if (python.include_dir.empty())
    python.include_dir = fetched_python_headers(python, search.context).value_or("");
  return python;
}

}  // namespace cudaop::core
