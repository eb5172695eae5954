#include "check/extensions.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "discover/toolkit.hpp"

namespace cudaop::core {
namespace {

bool is_torchs_symbol(const std::string& symbol) {
  const std::string name = demangled(symbol);
  return std::ranges::any_of(
      Strings{"at::", "c10::", "torch::", "caffe2::", "aoti_torch_", "torch_"},
      [&](const std::string& start) {
        return starts_with(name, start) || contains(name, " for " + start);
      });
}

Paths folders_for(const std::vector<Extension>& package, const Surroundings& here) {
  Paths folders;
  for (const auto& extension : package) folders.push_back(extension.file.parent_path());
  for (const auto& [name, file] : here.loaded_by_torch) folders.push_back(file.parent_path());
  append(folders, here.wheel_folders);
  append(folders, here.system_folders);
  remove_repeats(folders);
  return folders;
}

/// Why importing it would fail, if that is certain.
std::optional<std::string> why_not_loadable(const Extension& extension,
                                            const std::vector<Extension>& package,
                                            PackageState state, const Surroundings& here) {
  const bool is_new = state == PackageState::built;
  const bool is_for_torch = extension.uses_torch && here.torch;
  if (extension.has_manifest || (!is_for_torch && state == PackageState::published) ||
      (!is_for_torch && !is_new && extension.device_code.empty()))
    return std::nullopt;

  const NeededLibraries needed = needed_libraries(extension.file, folders_for(package, here));
  for (const auto& name : needed.missing) {
    if (is_for_torch && (name == "libc10_cuda.so" || name == "libtorch_cuda.so"))
      return "needs a torch with CUDA";
    if (is_cudas_library(name))
      return "needs " + name + ", which is not here, and may be of another CUDA";
  }
  Symbols open = wanted_symbols(extension.file);
  // Any other symbol may come from a library that the package's own code loads first.
  if (!is_new || !needed.missing.empty() || !contains(name_of(extension.file), ".cpython-"))
    std::erase_if(open,
                  [&](const std::string& one) { return !is_for_torch || !is_torchs_symbol(one); });
  for (const auto& [name, file] : needed.found) remove_defined(open, file);
  for (const auto& [name, file] : here.loaded_by_torch) remove_defined(open, file);
  for (const auto& other : package) remove_defined(open, other.file);
  if (open.empty()) return std::nullopt;
  const std::string symbol = demangled(*open.begin());
  const std::string name = symbol.substr(0, symbol.find('(', 1));
  return is_new ? "uses " + name + ", which nothing defines"
                : "was built for another torch: torch " + to_string(here.torch->version) +
                      " has no such " + name;
}

/// Builds of one library for several versions of CUDA or torch differ from the first version in
/// their names on, as "libop_cuda128.so" and "libop_cuda130.so" do. A lone digit is no version.
std::string family_of(const Extension& extension) {
  const std::string name = name_of(extension.file);
  const std::string stem = name.substr(0, name.find('.'));
  const auto both_digits = [](char a, char b) { return is_digit(a) && is_digit(b); };
  return {stem.begin(), std::ranges::adjacent_find(stem, both_digits)};
}

/// Such a library is an option for those who have such a GPU.
bool is_only_for_other_gpus(const Extension& extension, Arch gpu) {
  return std::ranges::all_of(all_targets(extension.device_code), [&](const Target& target) {
    return target.arch.number > gpu.number || target.arch.suffix != 0;
  });
}

std::optional<Misfit> lack_of_code(const std::vector<Extension>& package, Arch gpu,
                                   PackageState state, const Version& driver) {
  std::optional<Misfit> first;
  bool any_runs = false;
  for (const auto& extension : package) {
    if (extension.device_code.empty() || extension.has_manifest) continue;
    const Coverage coverage = coverage_of(extension.device_code, gpu, driver);
    any_runs = any_runs || coverage.kind != Coverage::Kind::none;
    if (coverage.kind != Coverage::Kind::none) continue;
    first = {name_of(extension.file) + " does not run on a GPU of " + dotted(gpu) + ", " +
                 coverage.reason,
             gpu};
    if (state == PackageState::built && !is_only_for_other_gpus(extension, gpu)) return first;
  }
  return any_runs ? std::nullopt : first;
}

}  // namespace

bool is_cudas_library(const std::string& name) {
  return starts_with(name, "lib") && name != "libcuda.so.1" &&
         is_toolkit_library(name.substr(3, name.find_first_of(".-") - 3));
}

Surroundings surroundings_on(const Machine& machine, const Search& search) {
  Surroundings here{.system_folders = search.loader_path(), .driver = machine.driver.version};
  append(here.system_folders, {"/usr/lib/" + native_cpu() + "-linux-gnu", "/lib64"});
  for (const auto& packages : machine.python ? machine.python->search_path : Paths()) {
    for (const auto& wheel : entries_newest_first(packages / "nvidia"))
      here.wheel_folders.push_back(wheel / "lib");
  }
  if (!machine.framework || machine.framework->kind != FrameworkKind::torch) return here;

  here.torch = machine.framework;
  Paths folders = here.wheel_folders;
  append(folders, here.system_folders);
  for (const char* name : {"libtorch_python.so", "libtorch_global_deps.so"}) {
    const Path library = here.torch->root / "lib" / name;
    if (!is_file(library)) continue;
    here.loaded_by_torch[name] = library;
    here.loaded_by_torch.merge(needed_libraries(library, folders).found);
  }
  return here;
}

std::vector<Extension> read_extensions(const Paths& files) {
  std::vector<Extension> extensions;
  for (const auto& file : files) {
    if (!is_shared_library(file)) continue;
    try {
      const ElfFile library(file);
      const Strings needed = library.dynamic_info().needed;
      const bool uses_torch =
          has(needed, "libc10.so") || has(needed, "libtorch_cpu.so") || has(needed, "libtorch.so");
      extensions.push_back(
          {file, uses_torch, is_file(file.string() + manifest_ending),
           is_cudas_library(name_of(file)) ? FatbinGroups() : read_fatbins(library)});
    } catch (const Error&) {
      // A linker script, or a library for another kind of machine.
    }
  }
  return extensions;
}

std::optional<Misfit> misfit_of(const std::vector<Extension>& package, PackageState state,
                                const Surroundings& here) {
  std::vector<std::pair<std::string, Misfit>> broken_by_family;
  Strings families_that_load;
  for (const auto& extension : package) {
    if (const auto reason = why_not_loadable(extension, package, state, here))
      broken_by_family.emplace_back(family_of(extension),
                                    Misfit{name_of(extension.file) + " " + *reason});
    else
      families_that_load.push_back(family_of(extension));
  }
  for (const auto& [family, misfit] : broken_by_family) {
    if (state == PackageState::built || !has(families_that_load, family)) return misfit;
  }
  for (const Arch gpu : here.gpus) {
    if (auto misfit = lack_of_code(package, gpu, state, here.driver)) return misfit;
  }
  return std::nullopt;
}

}  // namespace cudaop::core
