#include "pipeline/provide_kernel.hpp"

#include "discover/discover.hpp"
#include "discover/nvrtc.hpp"
#include "pipeline/builder.hpp"
#include "plan/kernel.hpp"
#include "select/architectures.hpp"
#include "select/nvrtc_choice.hpp"

namespace cudaop::core {

ProvidedKernel provide_kernel(const Recipe& recipe, const std::string& expression, Request request,
                              std::optional<Arch> device, const Context& context) {
  request.run_here = true;
  request.own_architectures = false;
  const Search search(context);
  Machine machine = discover_for_loading(request, search);
  Driver& driver = machine.driver;
  if (!device && !driver.gpus.empty()) device = driver.gpus[0].capability;
  if (device)
    driver.gpus = {{driver.gpus.empty() || driver.gpus[0].capability != *device
                        ? "asked for"
                        : driver.gpus[0].name,
                    "", *device}};

  const auto serves = [&](const Candidate<Toolkit>& candidate) {
    return nvrtc_objection(candidate, driver).empty();
  };
  const Toolkit nvrtc = select_nvrtc(find_nvrtcs(request, machine, search, serves), driver);
  Strings warnings = request.warnings;
  const Target target = select_kernel_target(request, nvrtc, machine, warnings);
  for (const auto& warning : warnings) context.log.warning(warning);

  const Builder::Result result = Builder({Store::Use::load_in_place}, context)
                                     .obtain(plan_kernel(recipe, expression, nvrtc, target));
  return {result.entry.output,
          read_kernel_signature(result.entry.output),
          device,
          target,
          nvrtc.nvcc->path,
          driver.path,
          result.built};
}

}  // namespace cudaop::core
