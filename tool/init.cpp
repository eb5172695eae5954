#include <map>

#include "base/error.hpp"
#include "base/files.hpp"
#include "command.hpp"

namespace cudaop::core {
namespace {

constexpr const char* taken_names =
    "False None True and as assert async await break class continue def del elif else except "
    "finally for from global if "
    "import in is lambda nonlocal not or pass raise return try while with yield "
    "all aten check clean cudaop install prim test torch";

struct InitOptions {
  Strings arguments;
  std::string build_system = "cmake";
};

void init(InitOptions& options, const Context& /*context*/) {
  if (options.arguments.size() != 1)
    throw Error(Failure::input, "init takes one folder", "write it as in: cudaop init my_op");
  const Path folder = absolute_path(options.arguments[0]);
  const std::string name = replace_all(name_of(real_path(folder)), "-", "_");
  if (is_digit(name[0]) || !std::ranges::all_of(name, is_word_character)) {
    throw Error(Failure::input,
                "the project is named after its folder, but " + quote(name) +
                    " cannot be the name of an op",
                "use letters, digits, '-' and '_', and do not start with a digit");
  }
  if (has(split(taken_names, " "), name)) {
    throw Error(Failure::input,
                quote(name) + " already has a meaning to Python, torch or the build",
                "give the folder another name");
  }
  const Path templates = own_prefix() / "share/cudaop/starter";
  std::map<Path, std::string> files;
  for (const std::string& part : Strings{"common", options.build_system}) {
    for (const auto& file : list_folder(templates / part)) {
      if (!is_file(templates / part / file)) continue;  // pip leaves a __pycache__.
      // Python files belong to the package, apart from the script that tries it.
      const Path path = folder / (file == "__init__.py" ? "src/" + name : "") /
                        replace_all(file, "starter", name);
      files[path] = replace_all(read_input(templates / part / file, 1 << 20), "starter", name);
      if (file_status(path.c_str()))
        throw Error(Failure::input, path.string() + " already exists", "name a new folder");
    }
  }
  if (files.empty())
    throw Error(Failure::system, "the templates are not in " + templates.string(),
                "install CudaOp again");
  for (const auto& [path, text] : files) replace_file(path, text);
  const std::string shown = shell_quote(options.arguments[0]);
  print("wrote " + folder.string() + "; to build and try it:\n  cd " + shown + "\n" +
        (options.build_system == "cmake"
             ? "  cmake -B build && cmake --build build\n"
             : "  cudaop probe --format meson > cuda.ini\n  meson setup build --native-file "
               "cuda.ini && meson compile -C build   # needs meson, ninja and pkg-config\n") +
        "  python check.py build/lib" + name + ".so   # needs torch\n");
}

}  // namespace

void add_init(Command tool) {
  const auto options = std::make_shared<InitOptions>();
  Command command = tool.add("init", "Write a starter project: one op, its build and its wheel");
  command.arguments("FOLDER", "Where to write; the op is named after it", options->arguments);
  command.choice("--build-system", {"cmake", "meson"}, "The default is cmake",
                 options->build_system);
  command.on_run(options, init);
}

}  // namespace cudaop::core
