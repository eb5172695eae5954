#include "command/parse_options.hpp"
#include "command/render.hpp"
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

/// In NVIDIA's wheels, nvcc may look for it in a folder that is not there.
Options folder_of_device_runtime(const Cuda& cuda) {
  const auto archive = cuda.toolkit.libraries.find("cudadevrt");
  if (archive == cuda.toolkit.libraries.end()) return {};
  return {option(Tool::nvcc, "-L", archive->second.parent_path().string())};
}

}  // namespace

Link plan_device_link(const Recipe& recipe, const Toolchain& toolchain, const Paths& objects) {
  const Cuda& cuda = *toolchain.cuda;
  Options user = user_cuda_options(recipe, cuda);
  Link link{Tool::nvcc, cuda.nvcc().path, host_compiler_options(toolchain, user), objects,
            {},         "device_link.o",  identity_of(toolchain, Tool::nvcc)};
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

Strings plan_given_device_link(const std::vector<Argument>& given, const ConfiguredOp& op) {
  const Cuda& cuda = *op.toolchain.cuda;
  Options user;
  Strings inputs;
  for (const auto& [words, options] : given) {
    // The files of options hold the objects and libraries.
    const bool kept = options.size() != 1 || words[0] == "--options-file" ||
                      options[0].tool() != Tool::nvcc || options[0].meaning() == Meaning::input ||
                      options[0].meaning() == Meaning::output ||
                      options[0].meaning() == Meaning::library;
    kept ? append(inputs, words) : append(user, options);
  }
  for (const auto& one : user_cuda_options(op.recipe, cuda)) {
    const bool named =
        one.meaning() != Meaning::gpu_code && has_option(user, one.tool(), one.name());
    if (one.meaning() == Meaning::host_compiler || (reaches_device_link(one) && !named))
      add_once(user, one);
  }
  yield_targets(user, op);
  if (asks_for_device_lto(user)) link_lto_code(user);
  Options options = host_compiler_options(op.toolchain, user);
  append(options, folder_of_device_runtime(cuda));
  append(options, user);
  add_once(options, option(Tool::nvcc, "--objdir-as-tempdir"));
  Strings command = {cuda.nvcc().path.string()};
  append(command, render(Tool::nvcc, options));
  append(command, inputs);
  return command;
}

}  // namespace cudaop::core
