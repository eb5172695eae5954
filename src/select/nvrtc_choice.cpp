#include "select/nvrtc_choice.hpp"

#include "base/error.hpp"

namespace cudaop::core {

std::string nvrtc_objection(const Candidate<Toolkit>& candidate, const Driver& driver) {
  const Version version = candidate.thing.version;
  if (!candidate.failure.empty() || driver.gpus.empty() || !driver.version.known() ||
      version.major <= driver.version.major)
    return candidate.failure;
  return "version " + major_minor(version) + ", but the driver supports only CUDA " +
         major_minor(driver.version);
}

Toolkit select_nvrtc(const std::vector<Candidate<Toolkit>>& candidates, const Driver& driver) {
  std::string passed_over;
  for (const auto& candidate : candidates) {
    const std::string objection = nvrtc_objection(candidate, driver);
    if (objection.empty()) return candidate.thing;
    const Setting& origin = candidate.origin;
    passed_over += "\n  " + origin.value +
                   (origin.name.empty() ? "" : " (from " + origin.name + ")") + ": " + objection;
  }
  const bool old_driver = driver.version.known() && driver.version.major < 13;
  throw Error(Failure::toolchain, "no usable NVRTC" + passed_over,
              old_driver ? "pip install nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12"
                         : "pip install nvidia-cuda-nvrtc nvidia-cuda-runtime");
}

}  // namespace cudaop::core
