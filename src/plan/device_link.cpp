#include "command/parse_options.hpp"
#include "plan/given.hpp"
#include "plan/nvcc.hpp"

namespace cudaop::core {
namespace {

/// Of the options for compiling, those that say how device code is made or which host compiler's
/// headers serve the stub.
bool reaches_device_link(const Option& one) {
  if (one.tool() != Tool::nvcc) return one.has(effect::selects_tools);
  const Meaning meaning = one.meaning();
  return (meaning == Meaning::plain || meaning == Meaning::gpu_code ||
          meaning == Meaning::optimisation || meaning == Meaning::unknown ||
          meaning == Meaning::input) &&
         !one.has(effect::uncacheable) && one.name() != "--keep-dir" && one.name() != "-shared" &&
         one.name() != "-rdc";
}

}  // namespace

Link plan_device_link(const Recipe& recipe, const Toolchain& toolchain, const Paths& objects) {
  const Cuda& cuda = *toolchain.cuda;
  Options user = user_cuda_options(recipe, cuda);
  Link link{.tool = Tool::nvcc,
            .compiler = cuda.nvcc().path,
            .options = host_compiler_options(toolchain, user),
            .objects = objects,
            .output = "device_link.o",
            .identity = {toolchain.host.identity, cuda.toolkit.identity}};
  Options& options = link.options;
  append(options,
         options_in(Tool::nvcc, {"-dlink", "-forward-unknown-to-host-compiler",
                                 "-Wno-deprecated-gpu-targets", "--objdir-as-tempdir", "-fPIC"}));
  if (last_of(options_in(Tool::nvcc, recipe.cuda_options), Meaning::gpu_code) == nullptr)
    append(options, target_options(cuda.targets));
  append(options, options_where(user, reaches_device_link));
  if (asks_for_device_lto(user)) link_lto_code(options);
  append(options, folder_of_device_runtime(cuda));
  return link;
}

void yield_targets(Options& given, const ConfiguredOp& op) {
  if (!op.targets_yield) return;
  Targets own = op.toolchain.cuda->targets;
  const Options others = options_where(given, [&](const Option& one) {
    const Targets named = one.is(Tool::nvcc, "-gencode") ? targets_named({one}) : Targets();
    if (named.empty() || !std::includes(own.begin(), own.end(), named.begin(), named.end()))
      return true;
    for (const Target target : named) own.erase(std::find(own.begin(), own.end(), target));
    return false;
  });
  if (last_of(others, Meaning::gpu_code) != nullptr) given = others;
}

Edit<CommandLine> add_device_link_options(const ConfiguredOp& op) {
  const auto change = [&op](CommandLine& line) {
    const Cuda& cuda = *op.toolchain.cuda;
    // The objects and libraries stay as they are, and so do the files of options that hold them.
    Options options;
    line.remove([&](const Option& one) {
      const bool says_how = one.tool() == Tool::nvcc && one.meaning() != Meaning::input &&
                            one.meaning() != Meaning::output && one.meaning() != Meaning::library;
      if (says_how) options.push_back(one);
      return says_how;
    });
    for (const auto& one : user_cuda_options(op.recipe, cuda)) {
      const bool named =
          one.meaning() != Meaning::gpu_code && has_option(options, one.tool(), one.name());
      if ((one.meaning() == Meaning::host_compiler || reaches_device_link(one)) && !named)
        add_once(options, one);
    }
    yield_targets(options, op);
    if (asks_for_device_lto(options)) link_lto_code(options);
    prepend(options, folder_of_device_runtime(cuda));
    add_once(options, option(Tool::nvcc, "--objdir-as-tempdir"));
    line.add_first(options);
  };
  return {"add the op's device options", "device code is linked as it was compiled", change};
}

}  // namespace cudaop::core
