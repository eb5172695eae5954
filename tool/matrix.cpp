#include "answer.hpp"
#include "base/error.hpp"
#include "command.hpp"
#include "package/manifest.hpp"
#include "package/seal.hpp"
#include "toolchain/fetch.hpp"
#include "toolchain/python_commands.hpp"

// `cudaop matrix` makes environments and joins wheels, which the Python package does. It comes back
// here for each wheel, and for the layout of variants.

namespace cudaop::core {
namespace {

struct MatrixOptions {
  Strings arguments;
  std::string output = "dist";
  Strings torch;
  Strings cuda;
  Strings python;
  std::string architectures;
  bool no_import = false;
};

Strings listed(const Strings& values) { return split(join(values, ","), ", "); }

void matrix(MatrixOptions& options, const Context& context) {
  if (options.arguments.size() > 1)
    throw Error(Failure::input, "matrix takes one project", "write it as in: cudaop matrix my_op");
  std::string interpreter = "python3";
  Strings pythons;
  for (const auto& value : options.python) {
    if (value.find_first_not_of("0123456789., ") == std::string::npos)
      pythons.push_back(value);
    else
      interpreter = value;
  }
  downloads_folder(context);
  run_python_command(interpreter, "matrix",
                     {{"project", options.arguments.empty() ? "." : options.arguments[0]},
                      {"output", options.output},
                      {"no_import", options.no_import},
                      {"given",
                       {{"torch", listed(options.torch)},
                        {"cuda", listed(options.cuda)},
                        {"python", listed(pythons)},
                        {"architectures", options.architectures}}}},
                     context);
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
      tool.add("matrix", "Build a package's wheels for several torch, CUDA and Python versions");
  Command variant = tool.add("matrix-variant", "");
  for (Command each : {command, variant}) {
    each.arguments("PACKAGE", "A directory, a name or a URL; the default is this directory",
                   options->arguments);
    each.option("-o,--output", "DIR", "Where the wheels go; the default is dist", options->output);
  }
  command.option("--torch", "LIST", "Releases of torch, as in 2.9,2.11", options->torch);
  command.option("--cuda", "LIST", "Releases of CUDA; the default is that of each torch",
                 options->cuda);
  command.option("--python", "LIST|FILE", "Releases of Python, as in 3.11,3.12, or an interpreter",
                 options->python);
  command.option("--arch", "LIST", "GPU architectures, as in '8.0 9.0+PTX'",
                 options->architectures);
  command.flag("--no-import", "Do not try to import each wheel", options->no_import);
  command.on_run(options, matrix);
  variant.on_run(options, matrix_variant);
}

}  // namespace cudaop::core
