#include "op/hopper.hpp"

#include <set>

#include "base/files.hpp"
#include "cache/include_scan.hpp"
#include "command/parse_options.hpp"
#include "plan/nvcc.hpp"

namespace cudaop::core {
namespace {

constexpr Arch plain_hopper{90};

/// Only where a quote opens before it on its line, since comments mention them too.
bool has_hopper_instruction(std::string_view text) {
  for (const char* name : {"wgmma.", "setmaxnreg."}) {
    for (auto at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
      const std::string_view before = text.substr(0, at).substr(text.rfind('\n', at) + 1);
      if (std::ranges::count(before, '"') % 2 == 1 && !contains(before, "//")) return true;
    }
  }
  return false;
}

Paths headers_named_in(const Path& file, const std::string& text, const Paths& folders) {
  Paths headers;
  IncludeScan scan = scan_includes(text);
  if (scan.computed) append(scan.names, header_names_in_macros(text));
  for (const auto& name : scan.names) {
    if (starts_with(name.text, "cudaop/")) continue;
    Paths places = folders;
    if (name.quoted) prepend(places, {file.parent_path()});
    const auto place = std::ranges::find_if(
        places, [&](const Path& folder) { return is_file(folder / std::string(name.text)); });
    if (place != places.end()) headers.push_back(real_path(*place / std::string(name.text)));
  }
  return headers;
}

}  // namespace

HopperCode hopper_code_in(const Path& source, const Paths& folders) {
  HopperCode code = HopperCode::none;
  std::set<Path> seen;
  for (Paths waiting = {source}; !waiting.empty();) {
    const Path file = std::move(waiting.back());
    waiting.pop_back();
    if (!seen.insert(file).second) continue;
    const std::string text = read_file(file).value_or("");
    if (contains(text, "__CUDA_ARCH_FEAT_SM90_ALL") || contains(text, "__CUDA_ARCH_SPECIFIC__"))
      return HopperCode::optional;
    if (has_hopper_instruction(text)) code = HopperCode::required;
    append(waiting, headers_named_in(file, text, folders));
  }
  return code;
}

bool could_be_hopper(const Targets& targets, const Nvcc& nvcc) {
  return has(targets, Target{plain_hopper}) && !has(targets, Target{hopper}) &&
         has(nvcc.architectures, hopper);
}

void warn_of_skipped_code(const Path& source, HopperCode code, const Log& log) {
  if (code != HopperCode::optional) return;
  log.warning(name_of(source) +
              " has code for 9.0a, which this build for 9.0 skips; to get it, name 9.0a among the "
              "architectures");
}

Edit<Compile> build_for_hopper(const Compile& compile, const Unit& unit, const Cuda& cuda,
                               const Log& log) {
  Targets targets = targets_named(compile.options);
  HopperCode code = HopperCode::none;
  if (could_be_hopper(targets, cuda.nvcc())) {
    const Strings folders = values_of(compile.options, Meaning::include_dir);
    code = hopper_code_in(compile.source, {folders.begin(), folders.end()});
  }
  // The device link makes code for the op's own targets alone.
  if (cuda.targets_are_ordered || targets != cuda.targets || !unit.targets.empty() ||
      asks_for_relocatable_code(compile.options))
    warn_of_skipped_code(compile.source, std::exchange(code, HopperCode::none), log);

  std::ranges::replace(targets, Target{plain_hopper}, Target{hopper});
  if (code == HopperCode::required) std::erase(targets, Target{plain_hopper, Code::ptx});
  sort_unique(targets);
  return {"build for 9.0a", "the source uses Hopper's own instructions", [=](Compile& own) {
            if (code == HopperCode::none) return;
            take_options(own.options, Meaning::gpu_code);
            append(own.options, target_options(targets));
          }};
}

}  // namespace cudaop::core
