#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "cmake_script.hpp"
#include "command.hpp"
#include "discover/discover.hpp"
#include "report.hpp"
#include "toolchain/resolve.hpp"

namespace cudaop::core {
namespace {

struct ProbeOptions {
  ToolchainOptions toolchain;
  std::string format = "text";
};

void probe(ProbeOptions& options, const Context& context) {
  Recipe recipe{.name = "op", .with_cuda = true};
  Request request = options.toolchain.request(recipe, context);
  // With CUDA switched off, "no toolkit" is the answer and not an error.
  if (request.cuda_off) request.need = CudaNeed::if_found;

  const Search search(context);
  Machine machine = discover(request, search);
  Selection selection;
  try {
    selection = resolve(request, machine, search);
  } catch (const Error& error) {
    if (options.format == "json") {
      Json json = probe_json(selection, machine.driver);
      json["error"] = error.what();
      print(to_text(json));
    }
    throw;
  }
  const ConfiguredOp op{recipe, selection.toolchain};
  if (options.format == "cmake")
    return print(cmake_script({Purpose::package, op, selection, machine.driver}, /*op_file=*/{}));
  for (const auto& warning : selection.warnings) context.log.warning(warning);
  if (options.format == "meson") {
    const Paths path = context.environment.paths("PATH");
    if (!find_program("pkg-config", path)) {
      context.log.warning(
          "Meson finds dependency('cudaop-cudart') and the like through "
          "pkg-config, which is not on PATH; install it with apt or conda");
    }
    return print(probe_meson(op.toolchain, set_up_meson(request, op.toolchain, context)));
  }
  print(options.format == "json" ? to_text(probe_json(selection, machine.driver))
                                 : join(summary_lines(selection, machine.driver), "\n") + "\n");
}

}  // namespace

void add_probe(Command tool) {
  const auto options = std::make_shared<ProbeOptions>();
  Command command = tool.add("probe", "Choose a toolchain and say why");
  command.choice("--format", {"text", "json", "cmake", "meson"}, "The form of the answer",
                 options->format);
  add_toolchain_options(command, options->toolchain);
  command.on_run(options, probe);
}

}  // namespace cudaop::core
