#include "base/error.hpp"
#include "discover/discover.hpp"
#include "op/provide.hpp"

namespace cudaop::core {
namespace {

/// Stands for all variants while the machine is examined.
Recipe common_recipe(const std::vector<Variant>& variants) {
  Recipe recipe;
  recipe.name = "op";
  for (const auto& variant : variants) {
    if (!variant.manifest) continue;
    recipe.framework = std::max(recipe.framework, variant.manifest->recipe.framework);
    recipe.python_module = recipe.python_module || variant.manifest->recipe.python_module;
  }
  return recipe;
}

/// The sources to build, of a variant with CUDA if there is one, whose recipe leaves nothing out.
std::pair<Shipment, Path> sources_among(std::vector<Variant> variants) {
  std::stable_partition(variants.begin(), variants.end(), [](const Variant& one) {
    return one.manifest && one.manifest->cuda.known();
  });
  if (std::ranges::any_of(variants, [](const auto& one) { return one.replaced; })) {
    throw Error(Failure::incompatible, "its sources may be older than the library that is there",
                "package the op again, or install the package again");
  }
  std::exception_ptr failure;
  for (const auto& variant : variants) {
    if (!variant.manifest || variant.manifest->sources_hash.empty()) continue;
    try {
      return {read_shipment(variant.manifest_file), variant.manifest_file.parent_path()};
    } catch (const Error&) {
      failure = std::current_exception();
    }
  }
  std::rethrow_exception(failure);
}

PackagedOp build_shipped_recipe(const std::vector<Variant>& variants, const std::string& misfits,
                                const ToolchainOptions& toolchain, const Policy& policy,
                                const Context& context) {
  if (std::ranges::none_of(variants, [](const Variant& one) {
        return one.manifest && !one.manifest->sources_hash.empty();
      })) {
    throw Error(Failure::incompatible, misfits + "\nand the package holds no sources",
                "install a build of the package for this machine, or the framework release that it "
                "was built for");
  }
  try {
    const auto [shipment, folder] = sources_among(variants);
    const StoredSources sources(shipment.sources, context);
    Recipe recipe =
        unpacked_recipe(shipment.recipe, sources.folder(), {folder, folder.parent_path()});
    Request request = toolchain.request(recipe, context);
    request.run_here = true;
    const Engine engine(policy, context);
    const std::string note =
        replace_all(misfits, "\n", "\ncudaop: ") + "\ncudaop: using a build of its shipped recipe";
    if (engine.may_compile()) context.log.note(note);
    const LoadableOp op = provide_here(recipe, request, engine);
    if (!engine.may_compile()) context.log.note(note);
    return {op.library, recipe, std::nullopt, op.built};
  } catch (const Error& error) {
    throw Error(error.kind(), misfits + "\nand its recipe cannot be built: " + error.cause(),
                error.fix());
  }
}

}  // namespace

PackagedOp provide_packaged(const std::string& name, const Path& folder,
                            const ToolchainOptions& toolchain, const Policy& policy,
                            const Context& context) {
  std::vector<Variant> variants = find_variants(name, folder);
  Recipe common = common_recipe(variants);
  const Request request = toolchain.request(common, context);
  choose_variant(variants, discover_for_loading(request, Search(context)), request, context);
  const Variant& best = variants.front();
  if (!best.objection.empty())
    return build_shipped_recipe(variants,
                                "no variant of " + name + " in " + folder.string() + " fits" +
                                    list_misfits(variants, folder),
                                toolchain, policy, context);

  for (const auto& other : variants) {
    if (!other.objection.empty())
      context.log.detail("passed over " + other.manifest_file.string() + ": " + other.objection);
  }
  for (const auto& warning : best.warnings) context.log.warning(warning);
  return {best.library(), best.manifest->recipe, best, false};
}

}  // namespace cudaop::core
