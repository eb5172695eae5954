#include "select/toolkit_fit.hpp"

#include "base/error.hpp"
#include "select/remedies.hpp"

namespace cudaop::core {
namespace {

/// The version that wheels should be brought to: the framework's, else that of the runtime there.
Version wheel_version(const Toolkit& toolkit, const Machine& machine) {
  if (machine.framework && machine.framework->cuda.major == toolkit.version.major)
    return machine.framework->cuda;
  return toolkit.header_version.known() ? toolkit.header_version : toolkit.version;
}

std::string add_component(const std::string& component, const Toolkit& toolkit,
                          const Machine& machine) {
  if (toolkit.layout == Layout::wheels) return pin_wheels(wheel_version(toolkit, machine), machine);
  if (toolkit.layout == Layout::components)
    return "add the prefix of " + component + " to the list";
  // conda-forge's toolkits begin with CUDA 12.
  if (toolkit.layout == Layout::conda && toolkit.version.major >= 12)
    return complete_conda_toolkit(toolkit.root, toolkit.version);
  return "install the toolkit's component " + component;
}

std::optional<Problem> missing_part(const Toolkit& toolkit, const Request& request,
                                    const Machine& machine) {
  const auto lacks = [&](const std::string& what, const std::string& component) {
    return Problem{"lacks " + what + " (the component " + component + ")",
                   add_component(component, toolkit, machine)};
  };
  if (machine.cross && toolkit.cross_target.empty()) {
    return Problem{"has no folder for " + (request.target ? request.target->value : machine.cpu) +
                       " under targets/",
                   "install the toolkit's cross packages (cuda-cross-sbsa or cuda-cross-aarch64)"};
  }
  if (!toolkit.header_version.known()) return lacks("cuda_runtime_api.h", "cuda_cudart");
  if (!toolkit.has_crt)
    return lacks("crt/host_config.h", toolkit.version.major >= 13 ? "cuda_crt" : "cuda_nvcc");
  if (!toolkit.has_cccl && toolkit.version.major >= 12 &&
      request.framework == FrameworkKind::torch) {
    return lacks("nv/target, which torch's headers need", "cuda_cccl");
  }
  return std::nullopt;
}

}  // namespace

std::optional<Problem> toolkit_defect(const Toolkit& toolkit, const Request& request,
                                      const Machine& machine) {
  if (!toolkit.nvcc) {
    const bool old_wheels =
        toolkit.layout == Layout::wheels && starts_with(name_of(toolkit.root), "cuda_");
    const bool for_framework = machine.framework && machine.framework->cuda.known();
    return Problem{
        old_wheels ? "has no nvcc: NVIDIA's CUDA 12 wheels hold no compiler, only ptxas"
                   : "has no nvcc",
        install_toolkit(for_framework || !toolkit.version.known() ? fitting_version(machine)
                                                                  : toolkit.version)};
  }
  if (toolkit.nvcc->path.string().find_first_of("$`\"\\") != std::string::npos) {
    return Problem{"nvcc would hand the $, `, \" or \\ in its own path to a shell",
                   "move the toolkit to a path without them"};
  }
  if (auto problem = missing_part(toolkit, request, machine)) return problem;
  const std::string fix = toolkit.layout == Layout::wheels
                              ? pin_wheels(wheel_version(toolkit, machine), machine)
                              : "install all its parts in one version";
  for (const auto& [package, version] : toolkit.wheels) {
    if (version.release() == toolkit.version.release()) continue;
    return Problem{package + " " + to_string(version) + " does not match nvcc and ptxas " +
                       to_string(toolkit.version),
                   fix};
  }
  if (toolkit.header_version.release() != toolkit.version.release()) {
    return Problem{"its nvcc is " + major_minor(toolkit.version) +
                       ", but its runtime headers are " + major_minor(toolkit.header_version),
                   fix};
  }
  return std::nullopt;
}

std::optional<SharedCudart> cudart_in_use(const Machine& machine) {
  const bool bound = machine.framework && machine.framework->cuda.known();
  auto own = bound ? machine.framework->cudart : std::nullopt;
  std::optional<SharedCudart> loaded;
  for (const auto& cudart : machine.loaded_cudarts) {
    if (own && cudart.path == own->path) return own;
    if (!loaded && (!bound || cudart.version.major == machine.framework->cuda.major))
      loaded = cudart;
  }
  return loaded ? loaded : own;
}

std::optional<Problem> framework_mismatch(const Toolkit& toolkit, const Machine& machine) {
  const auto& framework = machine.framework;
  if (!framework || !framework->cuda.known() || framework->cuda.major == toolkit.version.major)
    return std::nullopt;
  return Problem{"version " + major_minor(toolkit.version) + ", but " + to_string(framework->kind) +
                     " was built for " + major_minor(framework->cuda) + " and needs " +
                     std::to_string(framework->cuda.major) + ".x",
                 install_toolkit(framework->cuda)};
}

std::optional<Problem> driver_mismatch(const Toolkit& toolkit, const Machine& machine) {
  const Driver& driver = machine.driver;
  if (driver.gpus.empty() || !driver.version.known() ||
      driver.version.major >= toolkit.version.major)
    return std::nullopt;
  const Version fitting = fitting_version(machine);
  return Problem{"version " + major_minor(toolkit.version) +
                     ", but the driver supports only CUDA " + major_minor(driver.version),
                 fitting.major <= driver.version.major
                     ? install_toolkit(fitting)
                     : "update the driver, or install the framework's build for CUDA " +
                           std::to_string(driver.version.major)};
}

std::vector<const Candidate<Toolkit>*> ranked_toolkits(const Machine& machine) {
  std::vector<const Candidate<Toolkit>*> ranked;
  const Candidate<Toolkit>* order = nullptr;
  for (const auto& candidate : machine.toolkits) {
    ranked.push_back(&candidate);
    if (candidate.standing != Standing::order) continue;
    if (!candidate.failure.empty() || !candidate.thing.nvcc) return {&candidate};
    if (order == nullptr) order = &candidate;
    if (order->thing.nvcc->path != candidate.thing.nvcc->path) {
      const auto said = [](const Candidate<Toolkit>& one) {
        return one.origin.said() + " (CUDA " + major_minor(one.thing.version) + ")";
      };
      throw conflict(said(*order), said(candidate));
    }
  }
  if (order != nullptr) return {order};

  const auto cudart = cudart_in_use(machine);
  const Version wanted = cudart              ? cudart->version
                         : machine.framework ? machine.framework->cuda
                                             : Version{};
  if (!wanted.known()) return ranked;
  // The same version, else the lowest higher one, else the highest lower one.
  const auto distance = [&](const Candidate<Toolkit>* candidate) {
    const Version version = candidate->thing.version;
    if (version.major != wanted.major) return std::pair(2, 0);
    return std::pair(version.minor >= wanted.minor ? 0 : 1, std::abs(version.minor - wanted.minor));
  };
  std::ranges::stable_sort(ranked,
                           [&](const auto* a, const auto* b) { return distance(a) < distance(b); });
  return ranked;
}

}  // namespace cudaop::core
