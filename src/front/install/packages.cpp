#include "front/install/packages.hpp"

#include "arch/arch_list.hpp"
#include "front/install/package_toolchain.hpp"
#include "select/architectures.hpp"
#include "toolchain/python_commands.hpp"

namespace cudaop::core {
namespace {

/// These are what the others must fit, and cannot be built from their sources here.
bool is_foundation(const std::string& given) {
  const std::string name = replace_all(lower_case(given), "_", "-");
  return name == "torch" || name == "cudaop" || starts_with(name, "nvidia-") || name == "jaxlib" ||
         starts_with(name, "jax-cuda") || ends_with(name, "triton");
}

}  // namespace

PackageJudge::PackageJudge(const ToolchainOptions& options, const Context& context)
    : context_(context) {
  Request request;
  machine_ = discover_for_packages(request, options, context);
  here_ = surroundings_on(machine_, Search(context));
  here_.gpus = gpus_to_serve(request, machine_.driver);
  if (!request.arch_orders.empty())
    ordered_ = parse_arch_list(request.arch_orders[0].value).targets;
}

Json PackageJudge::facts(const Paths& libraries) const {
  return facts_of_wheel({read_extensions(libraries)}, here_);
}

std::vector<RankedWheel> PackageJudge::rank(const std::vector<Json>& facts) const {
  return rank_wheels(facts, machine_, here_, ordered_);
}

std::string PackageJudge::misfit(const std::string& name, const Paths& libraries,
                                 PackageState state) const {
  if (is_foundation(name)) return "";
  return misfit_of(read_extensions(libraries), state, here_).value_or(Misfit()).reason;
}

std::vector<PackageJudge::Verdict> PackageJudge::installed() const {
  std::vector<Verdict> verdicts;
  for (const auto& package :
       run_python_command(machine_.python->executable, "list-packages", Json::object(), context_)) {
    const std::string name = package.at("name");
    if (is_foundation(name)) continue;
    const auto extensions = read_extensions(package.at("libraries").get<Paths>());
    const auto counts = [](const Extension& one) {
      return one.uses_torch || !one.device_code.empty();
    };
    if (std::ranges::none_of(extensions, counts)) continue;
    const auto misfit = misfit_of(extensions, PackageState::installed, here_);
    verdicts.push_back(
        {name, package.at("version"), misfit.value_or(Misfit()).reason, package.at("rebuild")});
  }
  return verdicts;
}

}  // namespace cudaop::core
