#include "base/error.hpp"
#include "base/hash.hpp"
#include "discover/discover.hpp"
#include "model/recipe_json.hpp"
#include "op/fast_compile.hpp"
#include "op/provide.hpp"
#include "package/bundle.hpp"
#include "package/recipe_paths.hpp"
#include "toolchain/fetch.hpp"

namespace cudaop::core {
namespace {

/// The options that variables add, as NVCC_APPEND_FLAGS or CXX="g++ -DA" do.
Strings added_flags(const Recipe& recipe, const Request& request) {
  Strings flags;
  for (const Settings* settings : {&request.compiler_orders, &request.compiler_hints}) {
    for (const auto& setting : *settings) {
      const Strings words = split(setting.value, " \t");
      const auto is_option = [](const std::string& word) { return starts_with(word, "-"); };
      append(flags, Strings(std::ranges::find_if(words, is_option), words.end()));
    }
  }
  if (!uses_cuda(recipe)) return flags;
  append(flags, request.nvcc_prepend);
  append(flags, request.nvcc_append);
  return flags;
}

/// What tells the builds of one recipe apart in a bundle.
Strings bundled_flags(const Recipe& recipe, const Request& request,
                      const Environment& environment) {
  Strings flags = added_flags(recipe, request);
  if (const std::string level = fast_compile_level(environment);
      !level.empty() && uses_cuda(recipe))
    flags.push_back("CUDAOP_FAST_COMPILE=" + level);
  return flags;
}

LoadableOp build_and_record(const Recipe& recipe, const Request& request, const Engine& engine) {
  const Context& context = engine.context();
  const auto bundle = context.environment.get(record_variable);
  for (const auto& order : request.compiler_orders) {
    if (order.name == "--glibc") fetch({compiler_download}, {}, context);
  }
  const auto [selection, op] =
      provide_op(recipe, request, engine, bundle ? Dependencies::list : Dependencies::ignore);
  const Path& library = op.library.entry.output;
  if (bundle && op.hidden_input) {
    context.log.warning("the bundle leaves out " + recipe.name +
                        ", since a change could not be noticed: " + op.hidden_input->sentence());
  } else if (bundle) {
    FileHashes read = op.read;
    read.insert(op.linked.begin(), op.linked.end());
    add_to_bundle(absolute_path(*bundle), library, {recipe, selection.toolchain, read},
                  bundled_flags(recipe, request, context.environment), context);
  }
  return {library, op.built, selection.toolchain.cuda.has_value()};
}

}  // namespace

std::string options_hash(Recipe recipe, const Request& request, const Path& inline_folder,
                         const std::string& compiler) {
  Strings parts = added_flags(recipe, request);
  change_paths(recipe, [&](PathUse use, const Path& path) {
    return use == PathUse::source && !inline_folder.empty() && lies_in_any(path, {inline_folder})
               ? path.lexically_relative(inline_folder)
               : anchored(use, path);
  });
  append(parts, {to_text(recipe_to_json(recipe)), recipe.keeps_asserts ? "asserts" : "", compiler});
  for (const Settings* orders : {&request.root_orders, &request.nvcc_orders,
                                 &request.compiler_orders, &request.arch_orders}) {
    for (const auto& order : *orders) parts.push_back(order.value);
  }
  return hash_list(parts);
}

LoadableOp provide_here(const Recipe& recipe, const Request& request, const Engine& engine) {
  const Context& context = engine.context();
  const auto named = context.environment.get(bundle_variable);
  if (!named || context.environment.get(record_variable))
    return build_and_record(recipe, request, engine);

  const Path bundle = absolute_path(*named);
  auto [variants, reason] = find_in_bundle(
      bundle, recipe, bundled_flags(recipe, request, context.environment), context.environment);
  if (!variants.empty()) {
    choose_variant(variants, discover_for_loading(request, Search(context)), request, context);
    if (const Variant& best = variants.front(); best.objection.empty()) {
      for (const auto& warning : best.warnings) context.log.warning(warning);
      return {.library = best.library(), .with_cuda = best.manifest->cuda.known()};
    }
    reason = "none of its builds fits" + list_misfits(variants, bundle);
  }
  const std::string miss =
      "the bundle " + bundle.string() + " cannot serve " + recipe.name + ": " + reason;
  try {
    LoadableOp op = build_and_record(recipe, request, engine);
    context.log.warning(replace_all(miss, "\n", "\ncudaop: ") + "; using a build of this machine");
    return op;
  } catch (const Error& error) {
    if (error.kind() != Failure::toolchain && error.kind() != Failure::compile_forbidden) throw;
    throw Error(error.kind(), miss + "\nand it cannot be built here: " + error.cause(),
                "record the bundle again: cudaop bundle FOLDER -- COMMAND");
  }
}

}  // namespace cudaop::core
