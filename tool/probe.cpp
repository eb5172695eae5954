#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "discover/discover.hpp"
#include "pipeline/resolve.hpp"
#include "report.hpp"
#include "toolchain_options.hpp"

namespace cudaop::core {
namespace {

struct ProbeOptions {
  ToolchainOptions toolchain;
  std::string format = "text";
  std::string need;
  std::string name = "op";
  bool separable = false;
  std::string toolchain_file;
};

void probe(ProbeOptions& options, const Context& context) {
  Recipe recipe;
  recipe.name = options.name;
  recipe.with_cuda = options.need != "none";
  recipe.separable = options.separable;
  Request request = options.toolchain.request(recipe, context);
  // With CUDA switched off, "no toolkit" is the answer and not an error.
  if (options.need == "if-found" || (options.need.empty() && request.cuda_off))
    request.need = CudaNeed::if_found;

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
  if (!options.toolchain_file.empty())
    update_file(options.toolchain_file, serialize(selection.toolchain));
  if (options.format == "cmake")
    return print(probe_cmake(selection, machine.driver, recipe, options.toolchain_file));
  for (const auto& warning : selection.warnings) context.log.warning(warning);
  if (options.format == "meson") return print(probe_meson(selection));
  print(options.format == "json" ? to_text(probe_json(selection, machine.driver))
                                 : join(summary_lines(selection, machine.driver), "\n") + "\n");
}

}  // namespace

void add_probe(Command tool) {
  const auto options = std::make_shared<ProbeOptions>();
  Command command = tool.add("probe", "Choose a toolchain and say why");
  command.choice("--format", {"text", "json", "cmake", "meson"}, "The form of the answer",
                 options->format);
  options->toolchain.declare(command);
  command.choice("--cuda", {"needed", "if-found", "none"}, "", options->need);
  command.option("--name", "NAME", "", options->name);
  command.flag("--separable", "", options->separable);
  command.option("--save-toolchain", "FILE", "", options->toolchain_file);
  command.on_run(options, probe);
}

}  // namespace cudaop::core
