#include "package/variants.hpp"

#include "base/error.hpp"
#include "check/link_check.hpp"
#include "check/load_check.hpp"
#include "discover/search.hpp"
#include "select/toolkit_fit.hpp"

namespace cudaop::core {
namespace {

std::string framework_objection(const Manifest& manifest, const Machine& machine) {
  if (!machine.framework || machine.framework->kind != manifest.framework->kind) {
    return "it needs " + to_string(manifest.framework->kind) +
           (machine.python_failure.empty() ? "" : ", but " + machine.python_failure);
  }
  const Framework& built = *manifest.framework;
  const Framework& installed = *machine.framework;
  const std::string but = ", but this is " + describe(installed);
  if (built.kind == FrameworkKind::torch) {
    const auto& stable = manifest.recipe.stable_abi;
    if (stable && installed.version.release() < *stable)
      return "it needs torch " + major_minor(*stable) + " or later" + but;
    if (!stable && installed.version.release() != built.version.release())
      return "it was built for torch " + major_minor(built.version) + but;
    if (!stable && installed.cxx11_abi != built.cxx11_abi)
      return "it was built for a torch with the other C++ string ABI";
    if (manifest.cuda.known() && !installed.cuda.known()) return "it needs CUDA" + but;
  }
  if (manifest.shared_cudart && installed.cuda.known() &&
      installed.cuda.major != manifest.cuda.major) {
    return "it was built for CUDA " + major_minor(manifest.cuda) + but;
  }
  return {};
}

/// What can be told from the manifest alone.
std::string stated_objection(const Manifest& manifest, const Machine& machine) {
  const Driver& driver = machine.driver;
  if (manifest.cpu != machine.cpu) return "it was built for " + manifest.cpu;
  if (const auto& abi3 = manifest.recipe.abi3) {
    if (!machine.python || !machine.python->has_abi3(*abi3))
      return "it needs the limited API of Python " + major_minor(*abi3) + " or later";
  } else if (manifest.recipe.python_module &&
             (!machine.python || machine.python->module_suffix != manifest.python_suffix)) {
    return "it was built for another Python (" + manifest.python_suffix + ")";
  }
  if (manifest.framework) {
    if (std::string objection = framework_objection(manifest, machine); !objection.empty())
      return objection;
  }
  if (driver.gpus.empty()) return {};
  if (driver.version.known() && driver.version.major < manifest.cuda.major) {
    return "it was built for CUDA " + major_minor(manifest.cuda) +
           ", but the driver supports only " + major_minor(driver.version);
  }
  const bool gpu_usable = !manifest.framework || machine.framework->cuda.known();
  return !manifest.cuda.known() && manifest.uses_cuda && gpu_usable
             ? "it was built without CUDA, but a GPU is visible"
             : "";
}

/// The first library of CUDA's that the loader will not find, if any.
std::string missing_library(const ElfFile& library, const Request& request,
                            const Context& context) {
  const DynamicInfo info = library.dynamic_info();
  Paths folders = search_folders(info, library.path());
  append(folders, Search(context).loader_path());
  for (const auto& file : request.loaded) folders.push_back(file.parent_path());
  for (const auto& name : info.needed) {
    const auto holds_it = [&](const Path& folder) { return is_file(folder / name); };
    if (starts_with(name, "libcudart") && std::ranges::none_of(folders, holds_it)) return name;
  }
  return {};
}

/// torch promises no binary compatibility even between patch releases, or between its builds.
void check_torch_symbols(const Variant& variant, const Machine& machine) {
  const Manifest& manifest = *variant.manifest;
  if (manifest.recipe.framework != FrameworkKind::torch) return;
  const Framework& installed = *machine.framework;
  const Framework& built = *manifest.framework;
  // An op on the stable ABI says which releases it fits.
  if (built.identity == installed.identity || manifest.recipe.stable_abi) return;
  Paths folders = {installed.root / "lib", "/usr/lib/" + machine.cpu + "-linux-gnu", "/usr/lib64"};
  if (installed.cudart) folders.push_back(installed.cudart->path.parent_path());
  for (const auto& library : installed.cuda_libraries)
    add_once(folders, library.second.parent_path());
  const auto open = unresolved_symbols(variant.library(), folders);
  if (open.empty()) return;
  throw Error(Failure::incompatible, "it was built for " + describe(built) + ", but this is " +
                                         describe(installed) + ", which lacks " +
                                         demangled(*open.begin()));
}

/// Lower is better.
using Rank = std::tuple<bool, Coverage::Kind, bool, bool, bool, int>;
constexpr Rank unfit = {true, {}, {}, {}, {}, {}};

Rank rank_of(const Manifest& manifest, const FatbinGroups& groups, const Machine& machine) {
  Coverage::Kind worst = Coverage::Kind::machine_code;
  for (const auto& gpu : machine.driver.gpus)
    worst = std::max(worst, coverage_of(groups, gpu.capability, machine.driver.version).kind);
  const auto cudart = cudart_in_use(machine);
  const bool other_cudart = cudart && cudart->version.major != manifest.cuda.major;
  // Compiling PTX is a smaller price than a second runtime, but not running at all is a larger one.
  return {false,
          worst == Coverage::Kind::ptx ? Coverage::Kind::machine_code : worst,
          other_cudart,
          worst == Coverage::Kind::ptx,
          manifest.recipe.stable_abi.has_value(),
          -(100 * manifest.cuda.major + manifest.cuda.minor)};
}

/// The best rank that the manifest leaves possible.
Rank stated_rank(Variant& variant, const Machine& machine) {
  if (!variant.manifest) return unfit;
  const Manifest& manifest = *variant.manifest;
  variant.objection = stated_objection(manifest, machine);
  if (!variant.objection.empty()) return unfit;
  return rank_of(
      manifest, manifest.targets.empty() ? FatbinGroups() : FatbinGroups{{manifest.targets, {}, 1}},
      machine);
}

Rank examined_rank(Variant& variant, const Machine& machine, const Request& request,
                   const Context& context) {
  const Manifest& manifest = *variant.manifest;
  try {
    const ElfFile library(variant.library());
    variant.replaced = content_hash(library) != manifest.content_hash;
    if (variant.replaced)
      throw Error(Failure::input, "its contents are not those that were packaged");
    variant.warnings = check_before_loading(library, machine, request.loaded);
    const std::string missing =
        manifest.framework ? "" : missing_library(library, request, context);
    if (!missing.empty())
      throw Error(Failure::incompatible, "it needs " + missing + ", which is not installed");
    check_torch_symbols(variant, machine);
    return rank_of(manifest, read_fatbins(library), machine);
  } catch (const Error& error) {
    variant.objection = error.cause();
    return unfit;
  }
}

/// Each variant's stated rank with its place in the list, the best first.
std::vector<std::pair<Rank, std::size_t>> hopes_of(std::vector<Variant>& variants,
                                                   const Machine& machine) {
  std::vector<std::pair<Rank, std::size_t>> hopes;
  hopes.reserve(variants.size());
  for (auto& variant : variants) hopes.emplace_back(stated_rank(variant, machine), hopes.size());
  std::sort(hopes.begin(), hopes.end());
  return hopes;
}

}  // namespace

std::vector<Variant> find_variants(const std::string& name, const Path& folder) {
  std::vector<Variant> variants;
  Strings others;
  for (const auto& file : manifests_in(folder)) {
    Variant variant{file, {}, {}, {}};
    try {
      variant.manifest = read_manifest(file);
    } catch (const Error& error) {
      variant.objection = error.cause() + "; " + error.fix();
    }
    if (variant.manifest && variant.manifest->recipe.name != name) {
      add_once(others, variant.manifest->recipe.name);
    } else {
      variants.push_back(std::move(variant));
    }
  }
  if (!variants.empty()) return variants;
  throw Error(Failure::input,
              "there is no packaged op " + quote(name) + " in " + folder.string() +
                  (others.empty() ? "" : ", only " + join(others, ", ")),
              "name the folder that cudaop_install() or `cudaop build --package` wrote to");
}

void choose_variant(std::vector<Variant>& variants, const Machine& machine, const Request& request,
                    const Context& context) {
  // Libraries are large, so only those are read that could be the best.
  std::pair<Rank, std::size_t> best = {unfit, 0};
  for (const auto& hope : hopes_of(variants, machine)) {
    if (!(hope < best)) break;
    best = std::min(best,
                    {examined_rank(variants[hope.second], machine, request, context), hope.second});
  }
  std::swap(variants[0], variants[best.second]);
}

std::vector<std::size_t> order_by_manifests(std::vector<Variant>& variants,
                                            const Machine& machine) {
  std::vector<std::size_t> order;
  for (const auto& [rank, place] : hopes_of(variants, machine)) order.push_back(place);
  return order;
}

std::string list_misfits(const std::vector<Variant>& variants, const Path& folder) {
  std::string lines;
  for (const auto& variant : variants) {
    const Path file = variant.manifest ? variant.library() : variant.manifest_file;
    lines += "\n  " + file.lexically_relative(folder).string() + ": " + variant.objection;
  }
  return lines;
}

}  // namespace cudaop::core
