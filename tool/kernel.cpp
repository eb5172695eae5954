#include "answer.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "command.hpp"
#include "op/provide.hpp"
#include "recipe_options.hpp"
#include "toolchain/resolve.hpp"

namespace cudaop::core {
namespace {

struct KernelOptions {
  ToolchainOptions toolchain;
  Strings arguments;
  Strings inline_sources;
  Strings include_dirs;
  Recipe recipe;
  KernelDevice device;
  std::string format = "json";
};

void kernel(KernelOptions& options, const Context& context) {
  const SourceTexts texts = read_inline_sources(options.inline_sources);
  if (options.arguments.empty() || options.arguments.size() + texts.size() != 2) {
    throw Error(Failure::input, "kernel takes a name and one source",
                "write them as in: cudaop kernel 'fill<float>' fill.cu");
  }
  const StoredSources stored(texts, context);
  Recipe& recipe = options.recipe;
  recipe.name = "kernel";
  recipe.keeps_asserts = true;
  recipe.sources = {{texts.empty() ? absolute_path(options.arguments[1])
                                   : stored.folder() / texts.begin()->first}};
  for (const auto& folder : options.include_dirs)
    recipe.include_dirs.push_back(absolute_path(folder));
  const Request request = options.toolchain.request(recipe, context);
  const ProvidedKernel kernel =
      provide_kernel(recipe, options.arguments[0], request, options.device,
                     Engine({.use = Store::Use::load_in_place}, context));
  print_answer({{"schema", 1},
                {"image", kernel.image},
                {"symbol", kernel.signature.symbol},
                {"parameters", kernel.signature.parameters},
                {"device", kernel.device ? dotted(*kernel.device) : ""},
                {"architecture", kernel.architecture},
                {"nvrtc", kernel.nvrtc},
                {"driver", kernel.driver},
                {"inputs_hash", kernel.inputs_hash},
                {"built", kernel.built}},
               options.format);
}

}  // namespace

void add_kernel(Command tool) {
  const auto options = std::make_shared<KernelOptions>();
  Command command =
      tool.add("kernel",
               "Compile one kernel through the cache, with NVRTC or for --arch gfx... with hiprtc");
  command.arguments("NAME_AND_SOURCE", "The kernel's name, then its .cu file", options->arguments);
  command.option("-I,--include", "DIR", "Add an include directory", options->include_dirs);
  command.option("-D,--define", "NAME[=VALUE]", "Define a macro", options->recipe.definitions);
  command.option("--option", "OPTION", "Pass an option to NVRTC", options->recipe.cuda_options);
  add_device_options(command, options->device);
  command.option("--inline", "NAME=FILE", "", options->inline_sources);
  command.choice("--format", {"json", "fields"}, "The form of the answer", options->format);
  add_toolchain_options(command, options->toolchain);
  command.on_run(options, kernel);
}

}  // namespace cudaop::core
