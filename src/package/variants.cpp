#include "package/variants.hpp"

#include "base/error.hpp"
#include "check/load_check.hpp"
#include "command/parse_options.hpp"
#include "command/render.hpp"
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
  if (driver.version.major < manifest.cuda.major) {
    return "it was built for CUDA " + major_minor(manifest.cuda) +
           ", but the driver supports only " + major_minor(driver.version);
  }
  const bool gpu_usable = !manifest.framework || machine.framework->cuda.known();
  return !manifest.cuda.known() && uses_cuda(manifest.recipe) && gpu_usable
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
    if (starts_with(name, "libcudart") && std::none_of(folders.begin(), folders.end(), holds_it))
      return name;
  }
  return {};
}

/// Lower is better.
using Rank = std::tuple<bool, Coverage::Kind, bool, bool, bool, int>;

Rank judge(Variant& variant, const Machine& machine, const Request& request,
           const Context& context) {
  const Rank unfit = {true, {}, {}, {}, {}, {}};
  if (!variant.manifest) return unfit;
  const Manifest& manifest = *variant.manifest;
  variant.objection = stated_objection(manifest, machine);
  if (!variant.objection.empty()) return unfit;
  Coverage::Kind worst = Coverage::Kind::machine_code;
  try {
    const ElfFile library(variant.library());
    variant.warnings = check_before_loading(library, machine, request.loaded);
    const std::string missing =
        manifest.framework ? "" : missing_library(library, request, context);
    if (!missing.empty())
      throw Error(Failure::incompatible, "it needs " + missing + ", which is not installed");
    if (content_hash(library) != manifest.content_hash)
      throw Error(Failure::input, "its contents are not those that were packaged");
    const FatbinGroups groups = read_fatbins(library);
    for (const auto& gpu : machine.driver.gpus)
      worst = std::max(worst, coverage_of(groups, gpu.capability, machine.driver.version).kind);
  } catch (const Error& error) {
    variant.objection = error.cause();
    return unfit;
  }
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

}  // namespace

std::vector<Variant> find_variants(const std::string& name, const Path& folder) {
  Paths folders = {folder};
  for (const auto& entry : list_folder(folder)) folders.push_back(folder / entry);
  std::vector<Variant> variants;
  Strings others;
  for (const auto& place : folders) {
    for (const auto& file : list_folder(place)) {
      if (!ends_with(file, manifest_ending)) continue;
      Variant variant{place / file, {}, {}, {}};
      try {
        variant.manifest = read_manifest(variant.manifest_file);
      } catch (const Error& error) {
        variant.objection = error.cause() + "; " + error.fix();
      }
      if (variant.manifest && variant.manifest->recipe.name != name) {
        add_once(others, variant.manifest->recipe.name);
      } else {
        variants.push_back(std::move(variant));
      }
    }
  }
  if (!variants.empty()) return variants;
  throw Error(Failure::input,
              "there is no packaged op " + quote(name) + " in " + folder.string() +
                  (others.empty() ? "" : ", only " + join(others, ", ")),
              "name the folder that cudaop_install() or `cudaop build --package` wrote to");
}

void judge_variants(std::vector<Variant>& variants, const Machine& machine, const Request& request,
                    const Context& context) {
  std::map<Path, Rank> ranks;
  for (auto& variant : variants)
    ranks[variant.manifest_file] = judge(variant, machine, request, context);
  std::stable_sort(variants.begin(), variants.end(), [&](const Variant& a, const Variant& b) {
    return ranks[a.manifest_file] < ranks[b.manifest_file];
  });
}

Recipe shipped_recipe(const Variant& variant, const Path& folder) {
  Recipe recipe = variant.manifest->recipe;
  const Path package = variant.manifest_file.parent_path();
  const auto move = [&](Path& path) {
    path = absolute_path(folder / path.lexically_relative(package));
  };
  for (auto& source : recipe.sources) move(source.path);
  for (auto& path : recipe.include_dirs) move(path);
  for (auto& path : recipe.system_include_dirs) move(path);
  for (auto& library : recipe.link_libraries) {
    if (starts_with(library, "-l:") && is_file(package / library.substr(3)))
      library = (package / library.substr(3)).string();
  }
  recipe.architectures.clear();
  Options options = options_in(Tool::nvcc, recipe.cuda_options);
  const bool lto = asks_for_device_lto(options);
  if (!take_options(options, Meaning::gpu_code).empty()) {
    if (lto) add_once(options, option(Tool::nvcc, "-dlto"));
    recipe.cuda_options = spell(Tool::nvcc, options);
  }
  return recipe;
}

}  // namespace cudaop::core
