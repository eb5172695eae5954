#include "plan/kernel.hpp"

#include "answer.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/log.hpp"
#include "build/builder.hpp"
#include "build/nvrtc_compile.hpp"
#include "discover/discover.hpp"
#include "discover/nvrtc.hpp"
#include "recipe_options.hpp"
#include "select/architectures.hpp"
#include "toolchain_options.hpp"

namespace cudaop {
namespace {

struct KernelOptions {
  ToolchainOptions toolchain;
  Strings arguments;
  Strings inline_sources;
  Strings include_dirs;
  Recipe recipe;
  std::string device;
  std::string format = "json";
};

/// Leaves the one GPU that the kernel is for, if there is any.
void keep_one_gpu(Driver& driver, const std::string& device) {
  if (!device.empty()) driver.gpus = {{"asked for", "", parse_device(device)}};
  driver.gpus.resize(std::min<std::size_t>(driver.gpus.size(), 1));
}

void kernel(KernelOptions& options) {
  const SourceTexts texts = read_inline_sources(options.inline_sources);
  if (options.arguments.empty() || options.arguments.size() + texts.size() != 2) {
    throw Error(Failure::input, "kernel takes a name and one source",
                "write them as in: cudaop kernel 'fill<float>' fill.cu");
  }
  const StoredSources stored(texts);
  Recipe& recipe = options.recipe;
  recipe.name = "kernel";
  recipe.sources = {{texts.empty() ? absolute_path(options.arguments[1])
                                   : stored.folder() / texts.begin()->first}};
  for (const auto& folder : options.include_dirs)
    recipe.include_dirs.push_back(absolute_path(folder));
  Request request = options.toolchain.request(recipe);
  request.run_here = true;
  request.own_architectures = false;

  const Search search(Environment::current());
  Machine machine = discover_for_loading(request, search);
  keep_one_gpu(machine.driver, options.device);
  const Toolkit nvrtc = find_nvrtc(request, machine, search);
  Strings warnings = request.warnings;
  const Target target = select_kernel_target(request, nvrtc, machine, warnings);
  for (const auto& warning : warnings) log::warning(warning);

  const Builder::Result result =
      Builder({true, false, {}})
          .obtain(plan_kernel(recipe, options.arguments[0], nvrtc, target), "kernel.bin");
  const KernelSignature signature = read_kernel_signature(result.entry.output);
  print_answer(
      {{"schema", 1},
       {"image", result.entry.output},
       {"symbol", signature.symbol},
       {"parameters", signature.parameters},
       {"device", machine.driver.gpus.empty() ? "" : dotted(machine.driver.gpus[0].capability)},
       {"architecture", cmake_names({target})[0]},
       {"nvrtc", nvrtc.nvcc->path},
       {"driver", machine.driver.path},
       {"built", result.built}},
      options.format);
}

}  // namespace

void add_kernel(Command tool) {
  const auto options = std::make_shared<KernelOptions>();
  Command command = tool.add("kernel", "Compile one kernel with NVRTC through the cache");
  command.arguments("NAME_AND_SOURCE", "The kernel's name, then its .cu file", options->arguments);
  command.option("-I,--include", "DIR", "Add an include folder", options->include_dirs);
  command.option("-D,--define", "NAME[=VALUE]", "Define a macro", options->recipe.definitions);
  command.option("--option", "OPTION", "Pass an option to NVRTC", options->recipe.cuda_options);
  command.option("--device", "X.Y", "The compute capability; the default is the first GPU's",
                 options->device);
  command.option("--inline", "NAME=FILE", "", options->inline_sources);
  command.choice("--format", {"json", "fields"}, "The form of the answer", options->format);
  options->toolchain.declare(command);
  command.on_run(options, kernel);
}

}  // namespace cudaop
