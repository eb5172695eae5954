#include "op/build.hpp"

#include "base/error.hpp"
#include "command/depfile.hpp"
#include "discover/discover.hpp"
#include "op/compile_commands.hpp"
#include "op/fast_compile.hpp"
#include "op/like_torch.hpp"
#include "op/plan_op.hpp"
#include "package/run_path.hpp"

namespace cudaop::core {
namespace {

void check_files(const Recipe& recipe, const BuildOrder& order) {
  for (const auto& source : recipe.sources) {
    if (!is_file(source.path)) {
      throw Error(Failure::input, "the source " + source.path.string() + " does not exist",
                  "correct its path, which counts from the working folder");
    }
    for (const auto* written : {&order.output, &order.depfile}) {
      if (!written->empty() && real_path(*written) == real_path(source.path)) {
        throw Error(Failure::input, *written + " is a source, and would be overwritten",
                    "name another file");
      }
    }
  }
  if (order.package && order.output.empty())
    throw Error(Failure::input, "--package needs a place for the op",
                "name the library or its folder with -o");
  if (!order.depfile.empty() && order.output.empty())
    throw Error(Failure::input, "--depfile needs a target", "name the library with -o");
}

Toolchain toolchain_for(const Request& request, const Context& context) {
  const Search search(context);
  Machine machine = discover(request, search);
  const Selection selection = resolve(request, machine, search);
  for (const auto& warning : selection.warnings) context.log.warning(warning);
  return selection.toolchain;
}

/// `-o DIR/NAME/` is one of several builds in DIR, unless NAME is a Python package of its own.
bool is_variant_folder(const Path& folder, const Context& context) {
  const Path real = real_path(folder);
  return !is_within(real_path(context.working_folder).string(), real.parent_path().string()) &&
         !is_file(real / "__init__.py");
}

LoadableOp build_ahead_of_time(const Recipe& recipe, const Request& request, BuildOrder& order,
                               Paths dependencies, const Engine& engine) {
  const Context& context = engine.context();
  const bool lists = order.seal.with_sources || !order.depfile.empty();
  const auto [selection, op] =
      provide_op(recipe, request, engine, lists ? Dependencies::list : Dependencies::ignore);
  const Path output = order.output;
  const Path library =
      absolute_path(is_folder(output) ? output / op.library.entry.output.filename() : output);
  append(dependencies, op.dependencies);
  // The build itself changes the folders that it writes to.
  const Paths written = {real_path(library.parent_path()),
                         real_path(parent_or_here(order.depfile))};
  for (const auto& folder : op.watched) {
    if (!has(written, folder)) dependencies.push_back(folder);
  }
  // First, so that the library stays as it was if this cannot be written.
  if (!order.depfile.empty()) {
    std::string rule = format_depfile(order.output, dependencies);
    // With a rule of its own, a file that is gone does not stop Make.
    for (const auto& file : dependencies) rule += format_depfile(file.string(), {});
    const bool is_fast = !fast_compile_level(context.environment).empty();
    replace_file(order.depfile, is_fast ? with_prerequisite(rule, never_there()) : rule);
  }
  if (order.package) {
    const TemporaryFolder scratch(context.temporary_folder);
    engine.deliver(op.library, scratch.path() / "op");
    order.seal.in_variant_folder = is_variant_folder(library.parent_path(), context);
    seal(scratch.path() / "op", library, {recipe, selection.toolchain, op.read}, order.seal,
         context);
  } else {
    engine.deliver(op.library, library);
  }
  return {library, op.built, selection.toolchain.cuda.has_value()};
}

}  // namespace

BuildResult build(Recipe& recipe, BuildOrder order, const Context& context) {
  order.package = order.package || order.seal.with_sources || !order.seal.cmake_package.empty();
  Paths dependencies = read_files_of_options(recipe);
  recipe.like_torch = order.like_torch;
  if (recipe.like_torch)
    follow_torchs_builder(recipe, order.toolchain.settings, context.environment);
  if (recipe.like_torch && !order.inline_folder.empty())
    search_beside_inline_sources(recipe, context.working_folder);
  order.toolchain.may_be_bundled = order.output.empty() && !order.dry_run;
  Request request = order.toolchain.request(recipe, context);
  check_files(recipe, order);
  request.run_here = order.output.empty();
  recipe.keeps_asserts = recipe.keeps_asserts && request.run_here;
  if (ends_with(order.output, "/")) make_folders(order.output);
  if (!request.run_here && !is_folder(order.output)) recipe.file_name = name_of(order.output);
  if (order.package) recipe.link_options.push_back("-Wl,-rpath," + reserved_run_path());
  if (order.package) warn_of_fast_compile(context);
  const std::string hash = options_hash(recipe, request, order.inline_folder, order.compiler);

  if (order.compiler == "nvrtc" && (!request.run_here || order.dry_run))
    throw Error(Failure::input, "NVRTC builds only into the cache",
                "use nvcc for -o and --dry-run");
  // First, since an editor helps most with a source that does not compile.
  if (!order.compile_commands.empty()) {
    add_compile_commands(absolute_path(order.compile_commands), recipe,
                         toolchain_for(request, context), context);
  }
  if (order.dry_run) {
    return {planned_commands(recipe, toolchain_for(request, context), shell_words(order.launcher),
                             context),
            hash};
  }

  const Engine engine({.use = request.run_here ? Store::Use::load_in_place : Store::Use::copy_out,
                       .may_compile = !order.no_compile,
                       .launcher = shell_words(order.launcher)},
                      context);
  if (!request.run_here)
    return {build_ahead_of_time(recipe, request, order, dependencies, engine), hash};
  try {
    if (order.compiler != "nvrtc") return {provide_here(recipe, request, engine), hash};
  } catch (const Error& error) {
    if (error.kind() != Failure::toolchain || order.compiler != "auto" || !suits_nvrtc(recipe))
      throw;
    context.log.detail("using NVRTC: " + error.cause());
  }
  return {provide_kernel_ops(recipe, request, order.device, engine), hash};
}

}  // namespace cudaop::core
