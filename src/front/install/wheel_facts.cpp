#include "front/install/wheel_facts.hpp"

#include "arch/arch_list.hpp"
#include "inspect/system_needs.hpp"
#include "package/variants.hpp"

namespace cudaop::core {
namespace {

/// As {"sm80", "sm90ptx"}, where the second has PTX too.
Strings words_for(const Targets& targets) {
  Strings words;
  for (const Arch arch : architectures_of(targets))
    words.push_back("sm" + compact(arch) + (has(targets, Target{arch, Code::ptx}) ? "ptx" : ""));
  return words;
}

std::string tools_of(const Toolchain* toolchain) {
  if (toolchain == nullptr) return "";
  const HostCompiler& host = toolchain->host;
  return (toolchain->cuda ? "nvcc " + to_string(toolchain->cuda->toolkit.version) + " and " : "") +
         (host.family == CompilerFamily::clang ? "clang++ " : "g++ ") + to_string(host.version);
}

Manifest manifest_of(const Json& facts) {
  Manifest manifest;
  manifest.cpu = facts.at("cpu");
  manifest.uses_cuda = facts.at("uses_cuda");
  if (!facts.at("cuda").is_null()) manifest.cuda = facts.at("cuda");
  manifest.shared_cudart = facts.at("shared_cudart");
  manifest.targets = parse_arch_list(join(facts.at("architectures"), ";")).targets;
  if (const Json& torch = facts.at("torch"); !torch.is_null()) {
    Framework& framework = manifest.framework.emplace();
    framework.kind = FrameworkKind::torch;
    framework.version = torch.at("version");
    framework.cxx11_abi = torch.at("cxx11_abi");
  }
  return manifest;
}

/// What the loader of an op finds out from its library, told here before the wheel is downloaded.
std::string further_objection(const Manifest& manifest, const Json& facts,
                              const Surroundings& here) {
  for (const Arch gpu : manifest.targets.empty() ? std::vector<Arch>() : here.gpus) {
    const Coverage coverage = coverage_of({{manifest.targets, manifest.cuda, 1}}, gpu, here.driver);
    if (!coverage.runs())
      return "it does not run on a GPU of " + dotted(gpu) + ", " + coverage.reason;
  }
  for (const std::string name : facts.at("system_libraries")) {
    if (!find_library_in(name, here.system_folders))
      return "it needs " + name + ", which this system lacks";
  }
  return "";
}

std::string lack_of_ordered_code(const Json& facts, const Targets& ordered) {
  const Strings variant = facts.at("variant");
  for (const Target target : facts.at("architectures").empty() ? Targets() : ordered) {
    const std::string word = "sm" + compact(target.arch);
    if (has(variant, word + "ptx")) continue;
    if (target.code == Code::ptx) return "it was built without PTX for " + dotted(target.arch);
    if (target.arch.suffix != 0 && !has(variant, word))
      return "it was not built for " + dotted(target.arch);
  }
  return "";
}

}  // namespace

Json facts_of_wheel(const WheelToDescribe& wheel, const Surroundings& here) {
  Targets targets;
  Version glibc = wheel.glibc;
  bool uses_torch = false;
  bool shared_cudart = false;
  for (const auto& extension : wheel.extensions) {
    const ElfFile library(extension.file);
    append(targets, all_targets(extension.device_code));
    glibc = std::max(glibc, system_needs(library).glibc.release());
    uses_torch |= extension.uses_torch && here.torch;
    for (const auto& name : library.dynamic_info().needed)
      shared_cudart |= starts_with(name, "libcudart.") || name == "libc10_cuda.so";
  }
  sort_unique(targets);
  const Cuda* chosen =
      wheel.toolchain != nullptr && wheel.toolchain->cuda ? &*wheel.toolchain->cuda : nullptr;
  if (targets.empty() && wheel.has_loose_kernels && chosen != nullptr) targets = chosen->targets;
  Version cuda;
  if (!targets.empty() || shared_cudart)
    cuda = chosen != nullptr ? chosen->toolkit.version : here.torch.value_or(Framework()).cuda;

  // Packages that were built for the same GPUs share a variant, whatever code each came out with.
  Strings variant;
  if (uses_torch) variant.push_back("torch" + major_minor(here.torch->version));
  if (uses_torch && !here.torch->cxx11_abi) variant.emplace_back("cxx98abi");
  if (cuda.known()) variant.push_back("cu" + major_minor(cuda));
  if (!targets.empty()) append(variant, words_for(chosen != nullptr ? chosen->targets : targets));
  if (!cuda.known() && targets.empty() && !wheel.extensions.empty()) variant.emplace_back("cpu");

  const Json torch =
      !uses_torch ? Json()
                  : Json{{"version", here.torch->version}, {"cxx11_abi", here.torch->cxx11_abi}};
  return {{"variant", variant},
          {"cpu", native_cpu()},
          {"torch", torch},
          {"uses_cuda", wheel.uses_cuda},
          {"cuda", release_or_null(cuda)},
          {"shared_cudart", shared_cudart},
          {"architectures", cmake_names(targets)},
          {"gpus", targets.empty() ? "" : describe(targets)},
          {"glibc", release_or_null(glibc)},
          {"system_libraries", wheel.system_libraries},
          {"tools", wheel.extensions.empty() ? "" : tools_of(wheel.toolchain)}};
}

std::vector<RankedWheel> rank_wheels(const std::vector<Json>& facts, Machine machine,
                                     const Surroundings& here, const Targets& ordered) {
  machine.driver.gpus.clear();
  for (const Arch gpu : here.gpus) machine.driver.gpus.push_back({"", "", gpu});
  std::vector<Variant> variants(facts.size());
  Strings further(facts.size());
  for (std::size_t i = 0; i < facts.size(); ++i) {
    try {
      const Manifest manifest = manifest_of(facts[i]);
      further[i] = further_objection(manifest, facts[i], here);
      if (further[i].empty()) further[i] = lack_of_ordered_code(facts[i], ordered);
      variants[i].manifest = manifest;
    } catch (const Json::exception&) {
      variants[i].objection = "its record is damaged";
    }
  }
  std::vector<RankedWheel> ranked;
  for (const std::size_t place : order_by_manifests(variants, machine)) {
    const std::string& stated = variants[place].objection;
    ranked.push_back({place, stated.empty() ? further[place] : stated});
  }
  return ranked;
}

}  // namespace cudaop::core
