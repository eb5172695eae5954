#include "answer.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "build/provide.hpp"
#include "discover/discover.hpp"
#include "package/variants.hpp"
#include "toolchain_options.hpp"

namespace cudaop {
namespace {

struct PackagedOptions {
  ToolchainOptions toolchain;
  Strings arguments;
  std::string format = "text";
  bool no_compile = false;
};

Request request_for_loading(const std::vector<Variant>& variants, const ToolchainOptions& options) {
  Recipe recipe;
  recipe.name = "op";
  for (const auto& variant : variants) {
    if (!variant.manifest) continue;
    recipe.framework = std::max(recipe.framework, variant.manifest->recipe.framework);
    recipe.python_module = recipe.python_module || variant.manifest->recipe.python_module;
  }
  return options.request(recipe);
}

Json build_shipped_recipe(const std::vector<Variant>& variants, const Path& folder,
                          const PackagedOptions& options) {
  std::string misfits =
      "no variant of " + options.arguments[0] + " in " + folder.string() + " fits";
  for (const auto& variant : variants) {
    misfits += "\n  " +
               (variant.manifest ? variant.library() : variant.manifest_file)
                   .lexically_relative(folder)
                   .string() +
               ": " + variant.objection;
  }
  const auto shipped = std::find_if(variants.begin(), variants.end(), [](const Variant& one) {
    return one.manifest && !one.manifest->sources.empty();
  });
  if (shipped == variants.end()) {
    throw Error(Failure::incompatible, misfits + "\nand the package holds no sources",
                "install a build of the package for this machine");
  }
  const StoredSources sources(shipped->manifest->sources);
  Recipe recipe = shipped_recipe(*shipped, sources.folder());
  try {
    Request request = options.toolchain.request(recipe);
    request.run_here = true;
    const Builder builder({true, options.no_compile, {}});
    const std::string note =
        replace_all(misfits, "\n", "\ncudaop: ") + "\ncudaop: using a build of its shipped recipe";
    if (builder.may_compile()) log::note(note);
    const BuiltOp op = provide_op(recipe, request, builder).op;
    if (!builder.may_compile()) log::note(note);
    Json answer = library_answer(ElfFile(op.library.entry.output), recipe);
    answer["variant"] = nullptr;
    answer["built"] = op.built;
    return answer;
  } catch (const Error& error) {
    throw Error(error.kind(), misfits + "\nand its recipe cannot be built: " + error.what());
  }
}

void packaged(PackagedOptions& options) {
  if (options.arguments.size() != 2)
    throw Error(Failure::input, "packaged takes a name and a folder",
                "write them as in: cudaop packaged axpy lib");
  const Path folder = absolute_path(options.arguments[1]);
  std::vector<Variant> variants = find_variants(options.arguments[0], folder);
  const Request request = request_for_loading(variants, options.toolchain);
  judge_variants(variants, discover_for_loading(request, Search(Environment::current())), request);

  Json answer;
  if (const Variant& best = variants.front(); best.objection.empty()) {
    for (const auto& other : variants) {
      if (!other.objection.empty())
        log::detail("passed over " + other.manifest_file.string() + ": " + other.objection);
    }
    for (const auto& warning : best.warnings) log::warning(warning);
    answer = library_answer(ElfFile(best.library()), best.manifest->recipe);
    // The library may have been stripped since.
    answer["torch_namespaces"]["defined"] = best.manifest->torch_namespaces.defined;
    answer["torch_namespaces"]["owned"] = best.manifest->torch_namespaces.owned;
    answer["variant"] = best.library().parent_path().lexically_relative(folder);
    answer["built"] = false;
  } else {
    answer = build_shipped_recipe(variants, folder, options);
  }
  options.format == "text" ? print(answer["library"].get<std::string>() + "\n")
                           : print_answer(answer, options.format);
}

}  // namespace

void add_packaged(Command tool) {
  const auto options = std::make_shared<PackagedOptions>();
  Command command = tool.add(
      "packaged",
      "Print the path of the variant of a packaged op that fits here, or build its recipe");
  command.arguments("NAME_AND_FOLDER", "The op's name, then the package's folder",
                    options->arguments);
  command.choice("--format", {"text", "json", "fields"}, "The form of the answer", options->format);
  command.flag("--no-compile", "Fail if no variant fits and the cache has no build",
               options->no_compile);
  options->toolchain.declare(command);
  command.on_run(options, packaged);
}

}  // namespace cudaop
