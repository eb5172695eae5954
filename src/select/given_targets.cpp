#include "select/given_targets.hpp"

#include "select/architectures.hpp"

namespace cudaop::core {
namespace {

Targets buildable_targets(const Targets& given, const Toolkit& toolkit, Strings& notes) {
  const auto& known = toolkit.nvcc->architectures;
  Targets kept;
  Strings too_old;
  for (const Target target : given) {
    Request request;
    request.arch_hints = {{"the build's own list", cmake_names({target})[0]}};
    const ArchChoice choice = select_architectures(request, toolkit, Machine{});
    if (target.arch < known.front()) add_once(too_old, dotted(target.arch));
    for (const auto& warning : target.arch < known.front() ? Strings() : choice.warnings)
      add_once(notes, warning);
    append(kept, choice.targets);
    // That PTX was there for all later GPUs.
    if (target.code == Code::ptx && target.arch.suffix == 0 && target.arch < known.front() &&
        std::ranges::none_of(given, [&](Target other) {
          return other.code == Code::ptx && other.arch.suffix == 0 && target.arch < other.arch;
        })) {
      kept.push_back({known.front(), Code::ptx});
      add_once(notes, "the PTX for " + dotted(known.front()) + " takes the place of that for " +
                          dotted(target.arch));
    }
  }
  if (!too_old.empty()) {
    notes.insert(notes.begin(), "dropped " + join(too_old, " ") +
                                    " from the build's own list: the floor of nvcc " +
                                    major_minor(toolkit.version) + " is " + dotted(known.front()));
  }
  sort_unique(kept);
  return kept;
}

/// The driver loads the newest machine code that runs on the GPU, or else the newest PTX.
Targets targets_serving(const Targets& targets, Arch gpu) {
  const Code code = any_runs_on(targets, gpu, Code::machine) ? Code::machine : Code::ptx;
  Targets best;
  for (const Target target : targets) {
    if (target.code != code || !runs_on(target, gpu)) continue;
    if (!best.empty() && best[0].arch.number < target.arch.number) best.clear();
    best.push_back(target);
  }
  return best;
}

}  // namespace

Targets fit_given_targets(const Targets& given, const TargetPolicy& policy, const Toolkit& toolkit,
                          Strings& notes) {
  Targets targets = buildable_targets(given, toolkit, notes);
  if (targets.empty()) {
    if (!given.empty())
      add_once(notes,
               "building for " + describe(policy.targets) + " in place of " + describe(given));
    return policy.targets;
  }
  if (!policy.narrows) return targets;

  Targets narrowed;
  for (const Target wanted : policy.targets) {
    const Targets serving = targets_serving(targets, {wanted.arch.number});
    append(narrowed, serving);
    if (wanted.code == Code::ptx && has(targets, wanted)) narrowed.push_back(wanted);
    if (serving.empty()) {
      add_once(notes, "some sources are built for " + describe(targets) + ", which a GPU of " +
                          dotted({wanted.arch.number}) + " cannot run");
    }
  }
  sort_unique(narrowed);
  // Such a source is meant for other GPUs, and the rest of the build still calls it.
  if (narrowed.empty()) return targets;
  if (narrowed != targets)
    add_once(notes, "narrowed " + describe(targets) + " to " + describe(narrowed));
  return narrowed;
}

}  // namespace cudaop::core
