#include "pipeline/provide_packaged.hpp"

#include "base/error.hpp"
#include "discover/discover.hpp"
#include "pipeline/provide.hpp"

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

std::string list_misfits(const std::string& name, const Path& folder,
                         const std::vector<Variant>& variants) {
  std::string misfits = "no variant of " + name + " in " + folder.string() + " fits";
  for (const auto& variant : variants) {
    const Path file = variant.manifest ? variant.library() : variant.manifest_file;
    misfits += "\n  " + file.lexically_relative(folder).string() + ": " + variant.objection;
  }
  return misfits;
}

PackagedOp build_shipped_recipe(const std::vector<Variant>& variants, const std::string& misfits,
                                const RequestFor& request_for, bool forbid_compiling,
                                const Context& context) {
  const auto shipped = std::find_if(variants.begin(), variants.end(), [](const Variant& one) {
    return one.manifest && !one.manifest->sources.empty();
  });
  if (shipped == variants.end()) {
    throw Error(Failure::incompatible, misfits + "\nand the package holds no sources",
                "install a build of the package for this machine");
  }
  const StoredSources sources(shipped->manifest->sources, context);
  Recipe recipe = shipped_recipe(*shipped, sources.folder());
  try {
    Request request = request_for(recipe);
    request.run_here = true;
    const Builder builder({Store::Use::load_in_place, forbid_compiling}, context);
    const std::string note =
        replace_all(misfits, "\n", "\ncudaop: ") + "\ncudaop: using a build of its shipped recipe";
    if (builder.may_compile()) context.log.note(note);
    const BuiltOp op = provide_op(recipe, request, builder).op;
    if (!builder.may_compile()) context.log.note(note);
    return {op.library.entry.output, recipe, std::nullopt, op.built};
  } catch (const Error& error) {
    throw Error(error.kind(), misfits + "\nand its recipe cannot be built: " + error.cause(),
                error.fix());
  }
}

}  // namespace

PackagedOp provide_packaged(const std::string& name, const Path& folder,
                            const RequestFor& request_for, bool forbid_compiling,
                            const Context& context) {
  std::vector<Variant> variants = find_variants(name, folder);
  Recipe common = common_recipe(variants);
  const Request request = request_for(common);
  judge_variants(variants, discover_for_loading(request, Search(context)), request, context);
  const Variant& best = variants.front();
  if (!best.objection.empty())
    return build_shipped_recipe(variants, list_misfits(name, folder, variants), request_for,
                                forbid_compiling, context);

  for (const auto& other : variants) {
    if (!other.objection.empty())
      context.log.detail("passed over " + other.manifest_file.string() + ": " + other.objection);
  }
  for (const auto& warning : best.warnings) context.log.warning(warning);
  return {best.library(), best.manifest->recipe, best, false};
}

}  // namespace cudaop::core
