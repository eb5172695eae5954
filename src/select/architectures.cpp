#include "select/architectures.hpp"

#include "arch/arch_list.hpp"
#include "base/error.hpp"
#include "select/remedies.hpp"

namespace cudaop::core {
namespace {

constexpr const char* accepted_spellings =
    "write architectures as in 8.0, 9.0a, 12.0+PTX, 90-real, sm_90, Hopper, native or all-major";

ArchList list_of(const Setting& setting) {
  return parse_arch_list(setting.value,
                         setting.name == "TORCH_CUDA_ARCH_LIST" ? Dialect::torch : Dialect::cmake);
}

/// Turns wishes into targets that one nvcc has.
class TargetFitter {
 public:
  TargetFitter(const Toolkit& toolkit, const Machine& machine, ArchChoice& choice)
      : toolkit_(toolkit),
        known_(toolkit.nvcc->architectures),
        machine_(machine),
        choice_(choice),
        nvcc_(toolkit.nvcc->name + " " + major_minor(toolkit.version)) {}

  /// Adds the target or what best stands in for it. Returns why nothing can.
  std::optional<Problem> add(Target target, const std::string& origin) {
    const Arch arch = target.arch;
    const std::string subject = dotted(arch) + " (" + origin + ")";
    if (has(known_, arch)) {
      choice_.targets.push_back(target);
    } else if (const auto renamed = other_name(arch); renamed && has(known_, *renamed)) {
      warn(subject + " is called " + dotted(*renamed) + " by " + nvcc_ + "; building for that");
      choice_.targets.push_back({*renamed, target.code});
    } else if (arch.number < known_.front().number) {
      return Problem{
          subject + " is below the floor of " + nvcc_ + ", which is " + dotted(known_.front()),
          arch.number >= 50 ? install_toolkit(last_cuda_12) : "leave out " + dotted(arch)};
    } else if (const auto lower = highest_up_to(arch); lower && arch.suffix == 0) {
      const bool above = ceiling_of(*toolkit_.nvcc) < arch;
      warn(subject + (above ? " is above the ceiling of " : " is unknown to ") + nvcc_ +
           "; building for " + dotted(*lower) + " with PTX instead");
      choice_.targets.push_back({*lower, target.code});
      choice_.targets.push_back({*lower, Code::ptx});
    } else {
      return Problem{
          subject + " is not a target of " + nvcc_ + ", and no other can stand in for it",
          "use a toolkit that has it, or one of: " + known_names()};
    }
    return std::nullopt;
  }

  /// As `add`, but what cannot be built is dropped with a warning.
  void add_or_drop(Target target, const std::string& origin) {
    if (const auto problem = add(target, origin)) {
      warn(problem->reason + "; dropped");
      if (!first_dropped) first_dropped = problem;
    }
  }

  void add_gpus() {
    std::optional<Arch> newest;
    for (const auto& gpu : machine_.driver.gpus) {
      const auto before = choice_.targets.size();
      add_or_drop({gpu.capability, Code::machine}, "the GPU " + gpu.name);
      if (choice_.targets.size() == before) {
        choice_.leaves_out_gpu = true;
      } else if (!newest || *newest < choice_.targets.back().arch) {
        newest = choice_.targets.back().arch;
      }
    }
    if (newest) choice_.targets.push_back({*newest, Code::ptx});
  }

  /// Machine code for every architecture from `lowest` or for the first of each major, and PTX for
  /// the last.
  void add_range(int lowest, bool majors_only) {
    const bool jetson = toolkit_.cross_target == "aarch64-linux";
    std::optional<Arch> last;
    for (const Arch arch : known_) {
      if (arch.suffix != 0 || arch.number < lowest) continue;
      if (majors_only && (is_tegra(arch) != jetson || (last && last->major() == arch.major())))
        continue;
      choice_.targets.push_back({arch, Code::machine});
      last = arch;
    }
    if (!last) {
      last = ceiling_of(*toolkit_.nvcc);
      choice_.targets.push_back({*last, Code::machine});
    }
    choice_.targets.push_back({*last, Code::ptx});
  }

  void add_portable_list() {
    constexpr int volta = 70;
    const auto& framework = machine_.framework;
    const bool known = framework && !framework->architectures.empty();
    add_range(std::max(volta, known ? framework->architectures.front().number : 0),
              /*majors_only=*/true);
  }

  /// Makes sure that the GPU can run the result, or says why it cannot.
  void cover(const Gpu& gpu, bool may_add, bool must_run) {
    const Arch arch = gpu.capability;
    const std::string subject = "the GPU " + gpu.name + " (" + dotted(arch) + ")";
    if (any_runs_on(choice_.targets, arch, Code::machine) || arch.number < known_.front().number) {
      if (!choice_.leaves_out_gpu && !any_runs_on(choice_.targets, arch, Code::machine)) {
        warn(subject + " is below the floor of " + nvcc_ + " and cannot run this op");
      }
      return;
    }
    if (!any_runs_on(choice_.targets, arch, Code::ptx)) {
      sort_unique(choice_.targets);
      const std::string list = describe(choice_.targets) + " (" + choice_.reason + ")";
      if (!may_add || add({arch, Code::machine}, subject))
        return warn(subject + " cannot run " + list);
      warn(subject + " cannot run " + list + "; adding a target for it");
      if (any_runs_on(choice_.targets, arch, Code::machine)) return;
    }
    const Version driver = machine_.driver.version;
    if (!driver.known() || !(driver < toolkit_.version.release())) return;
    const std::string cause =
        "the driver (CUDA " + major_minor(driver) + ") cannot compile the PTX of " + nvcc_;
    for (auto candidate = known_.rbegin(); candidate != known_.rend(); ++candidate) {
      if (candidate->suffix != 0 || !runs_on({*candidate, Code::machine}, arch)) continue;
      choice_.targets.push_back({*candidate, Code::machine});
      return warn(cause + "; adding machine code for " + dotted(*candidate));
    }
    const std::string reason = "only PTX would serve " + subject + ", and " + cause;
    if (!must_run) return warn(reason);
    choice_.problem = {reason,
                       "update the driver to CUDA " + major_minor(toolkit_.version) + " or later"};
  }

  /// nvcc refuses machine code for both 100 and 100f. The second runs wherever the first does.
  void drop_family_twins() {
    Targets& targets = choice_.targets;
    for (const Target target : Targets(targets)) {
      const Target twin{{target.arch.number}, Code::machine};
      if (target.arch.suffix != 'f' || target.code != Code::machine || !has(targets, twin))
        continue;
      std::erase(targets, twin);
      warn("nvcc cannot build both " + dotted(twin.arch) + " and " + dotted(target.arch) +
           "; keeping " + dotted(target.arch));
    }
  }

  std::optional<Problem> first_dropped;

 private:
  void warn(const std::string& message) { add_once(choice_.warnings, message); }

  std::optional<Arch> highest_up_to(Arch limit) const {
    std::optional<Arch> best;
    for (const Arch arch : known_) {
      if (arch.suffix == 0 && !is_tegra(arch) && arch.number <= limit.number) best = arch;
    }
    return best;
  }

  std::string known_names() const {
    Strings names;
    for (const Arch arch : known_) names.push_back(dotted(arch));
    return join(names, " ");
  }

  const Toolkit& toolkit_;
  const std::vector<Arch>& known_;
  const Machine& machine_;
  ArchChoice& choice_;
  std::string nvcc_;
};

/// The order, else the first hint that means something.
std::optional<Setting> governing_setting(const Request& request, Strings& warnings) {
  if (!request.arch_orders.empty()) return request.arch_orders.front();
  for (const auto& hint : request.arch_hints) {
    const ArchList list = list_of(hint);
    for (const auto& entry : list.unusable) {
      warnings.push_back(quote(entry) + " in " + hint.name +
                         " is not an architecture and is ignored; " + accepted_spellings);
    }
    if (!list.empty()) return hint;
  }
  return std::nullopt;
}

/// For a compiler that is already chosen, so that a problem is an error.
ArchChoice ordered_targets(const Request& request, const Toolkit& toolkit, const Machine& machine,
                           Strings& warnings) {
  check_architecture_orders(request.arch_orders);
  ArchChoice choice = select_architectures(request, toolkit, machine);
  if (choice.problem) throw Error(Failure::toolchain, choice.problem->reason, choice.problem->fix);
  append(warnings, choice.warnings);
  return choice;
}

}  // namespace

Arch ceiling_of(const Nvcc& nvcc) { return {nvcc.architectures.back().number}; }

std::vector<Arch> gpus_to_serve(const Request& request, const Driver& driver) {
  Strings warnings;
  const auto setting = governing_setting(request, warnings);
  const ArchList list = setting ? list_of(*setting) : ArchList();
  std::vector<Arch> gpus;
  for (const auto& targets : {list.targets, list.named}) {
    for (const Target target : targets) gpus.push_back({target.arch.number});
  }
  if (gpus.empty() || list.native) {
    for (const auto& gpu : driver.gpus) gpus.push_back(gpu.capability);
  }
  sort_unique(gpus);
  return gpus;
}

void check_architecture_orders(const Settings& orders) {
  for (const auto& order : orders) {
    const ArchList list = list_of(order);
    if (!list.unusable.empty() || list.empty()) {
      throw Error(Failure::input,
                  quote(list.unusable.empty() ? order.value : list.unusable.front()) + " in " +
                      order.name + " is not an architecture",
                  accepted_spellings);
    }
    if (!same_request(list, list_of(orders.front()))) {
      throw conflict(orders.front().said(), order.said());
    }
  }
}

bool follows_gpus(const Request& request) {
  Strings ignored;
  const auto setting = governing_setting(request, ignored);
  return !request.own_architectures && (!setting || list_of(*setting).native);
}

bool orders_targets(const Request& request) {
  return !request.arch_orders.empty() && !follows_gpus(request);
}

ArchChoice select_architectures(const Request& request, const Toolkit& toolkit,
                                const Machine& machine) {
  ArchChoice choice;
  if (request.own_architectures) {
    choice.reason = "named by the nvcc options";
    return choice;
  }
  TargetFitter fitter(toolkit, machine, choice);
  const auto setting = governing_setting(request, choice.warnings);
  const bool ordered = !request.arch_orders.empty();
  const ArchList list = setting ? list_of(*setting) : parse_arch_list("native");
  const std::string origin = setting ? "from " + setting->name : "";

  choice.reason = origin;
  for (const Target target : list.targets) {
    if (!ordered) {
      fitter.add_or_drop(target, origin);
    } else if ((choice.problem = fitter.add(target, origin))) {
      return choice;
    }
  }
  for (const Target target : list.named) fitter.add_or_drop(target, origin);
  if (list.all || list.all_major) fitter.add_range(0, !list.all);
  if (list.common) fitter.add_portable_list();
  if (list.native) {
    const bool no_gpu = machine.driver.gpus.empty();
    choice.portable = no_gpu;
    no_gpu ? fitter.add_portable_list() : fitter.add_gpus();
    choice.reason = (setting ? origin + ": " : "") +
                    (!no_gpu         ? "the visible GPUs"
                     : machine.cross ? "the portable list, for a cross build"
                                     : "the portable list, as no GPU is visible");
  }
  if (choice.targets.empty()) {
    choice.problem = fitter.first_dropped;
    return choice;
  }
  for (const auto& gpu : machine.driver.gpus) {
    fitter.cover(gpu, request.run_here && !ordered, request.run_here || list.native);
  }
  fitter.drop_family_twins();
  sort_unique(choice.targets);
  return choice;
}

std::optional<Targets> select_source_targets(const Source& source, const Targets& op_targets,
                                             const Toolkit& toolkit, Strings& warnings) {
  const std::string name = name_of(source.path);
  Targets own;
  if (!trim(source.architectures).empty()) {
    Request request;
    request.arch_orders = {{"the architectures of " + name, source.architectures}};
    own = ordered_targets(request, toolkit, Machine{}, warnings).targets;
  }
  if (trim(source.supported_architectures).empty()) return own;

  const ArchList list = parse_arch_list(source.supported_architectures, Dialect::torch);
  if (!list.unusable.empty() || list.native || list.all || list.all_major || list.common) {
    throw Error(Failure::input,
                "the supported architectures of " + name + " cannot be " +
                    quote(source.supported_architectures),
                "list them as in 8.0, 9.0a or 10.0f; 8.0+PTX stands for 8.0 and all later ones");
  }
  if (own.empty() && op_targets.empty()) {
    throw Error(Failure::input,
                name + " supports only some architectures, but nothing names the op's by number",
                "give the op ARCHITECTURES (--arch) in place of nvcc's -arch option");
  }
  Targets supported = list.targets;
  // A generation's name brings PTX along, which here would mean all later generations.
  for (const Target target : list.named) supported.push_back({target.arch});
  std::erase_if(supported, [&](Target target) {
    return target.code == Code::machine && !has(toolkit.nvcc->architectures, target.arch);
  });
  const Targets kept = supported_targets(own.empty() ? op_targets : own, supported);
  return kept.empty() ? std::nullopt : std::optional(kept);
}

Target select_kernel_target(const Request& request, const Toolkit& nvrtc, const Machine& machine,
                            Strings& warnings) {
  const ArchChoice choice = ordered_targets(request, nvrtc, machine, warnings);
  if (machine.driver.gpus.empty()) return choice.targets.front();
  const Arch gpu = machine.driver.gpus[0].capability;
  for (const Code code : {Code::machine, Code::ptx}) {
    for (auto target = choice.targets.rbegin(); target != choice.targets.rend(); ++target) {
      if (target->code == code && runs_on(*target, gpu)) return *target;
    }
  }
  throw Error(Failure::incompatible,
              "a GPU of " + dotted(gpu) + " cannot run " + describe(choice.targets) + " (" +
                  choice.reason + ")",
              "add " + dotted(gpu) + " to the architectures, or leave them to CudaOp");
}

}  // namespace cudaop::core
