#include "answer.hpp"
#include "base/error.hpp"
#include "command.hpp"
#include "package/manifest.hpp"
#include "package/seal.hpp"
#include "toolchain/fetch.hpp"
#include "toolchain/python_commands.hpp"

// `cudaop matrix` drives pip and rewrites wheels, which the Python package does. It comes back here
// for toolkits and for the layout of variants.

namespace cudaop::core {
namespace {

struct MatrixOptions {
  Strings arguments;
  std::string output = "dist";
  std::string python = "python3";
  bool libraries = false;
};

void matrix(MatrixOptions& options, const Context& context) {
  if (options.arguments.size() > 1)
    throw Error(Failure::input, "matrix takes one project", "write it as in: cudaop matrix my_op");
  downloads_folder(context);
  run_python_command(options.python, "matrix",
                     {{"project", options.arguments.empty() ? "." : options.arguments[0]},
                      {"output", options.output}},
                     context);
}

void matrix_toolkit(MatrixOptions& options, const Context& context) {
  const Version version = version_in(options.arguments.at(0));
  print_answer({{"root", fetch_toolkit(version, options.libraries, options.python, context)}},
               "json");
}

void matrix_variant(MatrixOptions& options, const Context& /*context*/) {
  const Path file = absolute_path(options.arguments.at(0));
  // The op's place in the one wheel is that which it has in its own.
  const Path place = absolute_path(options.output);
  const Manifest manifest = read_manifest(file);
  const Path added = add_variant(file, manifest.in_variant_folder ? place.parent_path() : place);
  const bool bound = manifest.framework && !manifest.recipe.stable_abi;
  print_answer(
      {{"manifest", added},
       {"library", manifest.library},
       {"framework", to_string(manifest.recipe.framework)},
       {"bound_to_release", bound && manifest.recipe.framework == FrameworkKind::torch},
       {"oldest_torch", manifest.recipe.stable_abi ? major_minor(*manifest.recipe.stable_abi) : ""},
       {"with_sources", !manifest.sources_hash.empty()},
       {"without_cuda", manifest.uses_cuda && !manifest.cuda.known()},
       {"architectures", describe(manifest.targets)}},
      "json");
}

}  // namespace

void add_matrix(Command tool) {
  const auto options = std::make_shared<MatrixOptions>();
  Command command =
      tool.add("matrix", "Build one wheel for all the torch and CUDA versions in pyproject.toml");
  Command toolkit = tool.add("matrix-toolkit", "");
  Command variant = tool.add("matrix-variant", "");
  for (Command each : {command, toolkit, variant}) {
    each.arguments("PROJECT", "The project's folder; the default is this one", options->arguments);
    each.option("-o,--output", "DIR", "Where the wheel goes; the default is dist", options->output);
    each.option("--python", "FILE", "The interpreter to build with", options->python);
  }
  toolkit.flag("--libraries", "", options->libraries);
  command.on_run(options, matrix);
  toolkit.on_run(options, matrix_toolkit);
  variant.on_run(options, matrix_variant);
}

}  // namespace cudaop::core
