#include "arch/arch.hpp"

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace cudaop::core {

std::optional<Arch> parse_arch(std::string_view text) {
  Arch arch;
  if (ends_with(text, "a") || ends_with(text, "f")) {
    arch.suffix = text.back();
    text.remove_suffix(1);
  }
  const auto dot = text.find('.');
  const auto whole = parse_integer(text.substr(0, dot));
  if (!whole || *whole < 1 || *whole > 999) return std::nullopt;
  arch.number = static_cast<int>(*whole);
  if (dot != std::string_view::npos) {
    if (text.size() != dot + 2 || !is_digit(text.back()) || arch.number > 99) return std::nullopt;
    arch.number = 10 * arch.number + (text.back() - '0');
  } else if (arch.number < 30) {  // No toolkit in use knows 2.x, so "12" is 12.0.
    arch.number *= 10;
  }
  return arch;
}

Arch parse_device(const std::string& text) {
  const auto capability = parse_arch(text);
  if (capability && capability->suffix == 0) return *capability;
  throw Error(Failure::input, "--device cannot be " + quote(text),
              "name a compute capability, as in 8.6");
}

std::string compact(Arch arch) {
  return std::to_string(arch.number) + (arch.suffix != 0 ? std::string(1, arch.suffix) : "");
}

std::vector<Arch> architectures_of(const Targets& targets) {
  std::vector<Arch> architectures;
  for (const Target target : targets) architectures.push_back(target.arch);
  sort_unique(architectures);
  return architectures;
}

std::string dotted(Arch arch) {
  return std::to_string(arch.major()) + "." + compact({arch.number % 10, arch.suffix});
}

Strings cmake_names(const Targets& targets) {
  Strings names;
  for (const auto& target : targets) {
    names.push_back(compact(target.arch) + (target.code == Code::machine ? "-real" : "-virtual"));
  }
  return names;
}

Strings short_cmake_names(const Targets& targets) {
  Strings names;
  for (const Target target : targets) {
    const bool both = has(targets, Target{target.arch, Code::machine}) &&
                      has(targets, Target{target.arch, Code::ptx});
    add_once(names, both ? compact(target.arch) : cmake_names({target})[0]);
  }
  return names;
}

std::string describe(const Targets& targets) {
  Strings words;
  for (const auto& [arch, code] : targets) {
    if (code == Code::machine) {
      words.push_back(dotted(arch) + (has(targets, Target{arch, Code::ptx}) ? "+PTX" : ""));
    } else if (!has(targets, Target{arch, Code::machine})) {
      words.push_back(dotted(arch) + "(PTX only)");
    }
  }
  return words.empty() ? "none" : join(words, " ");
}

Strings gencode_options(const Targets& targets) {
  Strings options;
  for (const auto& [arch, code] : targets) {
    options.push_back("-gencode=arch=compute_" + compact(arch) +
                      (code == Code::machine ? ",code=sm_" : ",code=compute_") + compact(arch));
  }
  return options;
}

std::optional<std::string> blame_plain_target(std::string_view messages) {
  for (const auto line : pieces(messages, "\n")) {
    const std::string_view rest = line_after(line, "not supported on .target 'sm_").value_or("");
    const auto target = parse_arch(rest.substr(0, rest.find('\'')));
    if (!target || target->suffix != 0 || target->number < 90) continue;
    // Of these, only setmaxnreg is on more than one generation of GPUs.
    if (contains(line, "wgmma") || contains(line, "tcgen05") || contains(line, "setmaxnreg")) {
      const int needed = contains(line, "wgmma")                              ? 90
                         : contains(line, "tcgen05") && target->major() != 10 ? 100
                                                                              : target->number;
      return "the code uses an instruction that only an architecture with the suffix a has; "
             "build it for " +
             dotted({needed, 'a'}) + " (--arch, architectures=, ARCHITECTURES)";
    }
  }
  return std::nullopt;
}

bool is_tegra(Arch arch) { return has(std::array{32, 53, 62, 72, 87, 101, 110}, arch.number); }

std::optional<Arch> other_name(Arch arch) {
  if (arch.number == 101) return Arch{110, arch.suffix};
  if (arch.number == 110) return Arch{101, arch.suffix};
  return std::nullopt;
}

bool runs_on(Target target, Arch gpu) {
  const Arch arch = target.arch;
  if (arch.number == gpu.number || other_name({arch.number}) == gpu) return true;
  if (arch.suffix == 'a' || arch.number > gpu.number) return false;
  if (target.code == Code::ptx && arch.suffix == 0) return true;
  return arch.major() == gpu.major() && !is_tegra(arch) && !is_tegra(gpu);
}

bool any_runs_on(const Targets& targets, Arch gpu, Code code) {
  return std::ranges::any_of(
      targets, [&](Target target) { return target.code == code && runs_on(target, gpu); });
}

Targets supported_targets(const Targets& wanted, const Targets& supported) {
  Targets kept;
  for (const Target target : wanted) {
    const Arch gpu = {target.arch.number};
    std::optional<Arch> newest;
    bool as_it_is = false;
    for (const auto& [arch, code] : supported) {
      const bool covers = code == Code::ptx ? arch.number <= gpu.number : arch == gpu;
      as_it_is = as_it_is || arch == target.arch || (covers && arch.suffix == 0);
      if (runs_on({arch}, gpu) && (!newest || *newest < arch)) newest = arch;
    }
    // "9.0a" beside "8.0+PTX" names a file that makes use of Hopper where it can.
    const bool special = newest && newest->suffix != 0 && newest->number == gpu.number &&
                         target.arch.suffix == 0 && target.code == Code::machine;
    if (as_it_is && !special) {
      kept.push_back(target);
    } else if (newest) {
      kept.push_back({*newest});
    }
  }
  sort_unique(kept);
  return kept;
}

}  // namespace cudaop::core
