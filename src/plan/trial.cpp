#include "command/parse_options.hpp"
#include "plan/nvcc.hpp"
#include "plan/plan.hpp"

namespace cudaop::core {

// The standard headers are where a pair within nvcc's bounds still fails, and machine code needs
// every part of the toolkit to agree.
const char* const trial_source =
    "#include <cmath>\n#include <functional>\n"
    "__global__ void trial(float* x) { *x = std::sqrt(*x); }\n";

Compile plan_trial(const Toolchain& toolchain, const Path& source, const Path& output) {
  const Cuda& cuda = *toolchain.cuda;
  Compile compile{Tool::nvcc, cuda.nvcc().path, option(Tool::nvcc, "-cubin"),
                  source,     Language::cuda,   output};
  Options user = user_cuda_options({}, cuda);
  Options& options = compile.options = host_compiler_options(toolchain, user);
  Strings ignored;
  const int standard =
      cuda_standard(toolchain.framework ? toolchain.framework->standard : 17, cuda, ignored);
  append(options, options_in(Tool::nvcc, {"-std=c++" + std::to_string(standard),
                                          "-Wno-deprecated-gpu-targets"}));
  if (const Option lifted = option(Tool::nvcc, "-allow-unsupported-compiler"); has(user, lifted))
    options.push_back(lifted);
  for (const auto& folder : cuda.toolkit.include_dirs) {
    if (!has(cuda.nvcc().include_dirs, folder) && folder != "/usr/include")
      options.push_back(option(Tool::nvcc, "-isystem", folder.string()));
  }
  return compile;
}

}  // namespace cudaop::core
