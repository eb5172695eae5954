#include "command/parse_options.hpp"
#include "plan/nvcc.hpp"
#include "plan/plan.hpp"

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
  // In NVIDIA's wheels, nvcc looks for it in a folder that is not there.
  if (const auto archive = cuda.toolkit.libraries.find("cudadevrt");
      archive != cuda.toolkit.libraries.end())
    options.push_back(option(Tool::nvcc, "-L", archive->second.parent_path().string()));
  return link;
}

}  // namespace cudaop::core
