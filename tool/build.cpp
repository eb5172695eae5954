#include "answer.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "command/depfile.hpp"
#include "discover/discover.hpp"
#include "model/recipe_json.hpp"
#include "nvrtc_ops.hpp"
#include "package/run_path.hpp"
#include "package/seal.hpp"
#include "pipeline/fast_compile.hpp"
#include "pipeline/like_torch.hpp"
#include "pipeline/plan_op.hpp"
#include "pipeline/provide.hpp"
#include "pipeline/provide_here.hpp"
#include "pipeline/resolve.hpp"
#include "recipe_options.hpp"
#include "toolchain_options.hpp"

namespace cudaop::core {
namespace {

struct BuildOptions {
  ToolchainOptions toolchain;
  RecipeOptions recipe;
  DeviceOptions device;
  std::string compiler = "nvcc";
  std::string launcher;
  std::string output;
  std::string depfile;
  std::string format = "text";
  SealOptions seal;
  bool package = false;
  bool like_torch = false;
  bool dry_run = false;
  bool no_compile = false;
};

void check_files(const Recipe& recipe, const BuildOptions& options) {
  for (const auto& source : recipe.sources) {
    if (!is_file(source.path)) {
      throw Error(Failure::input, "the source " + source.path.string() + " does not exist",
                  "correct its path, which counts from the working folder");
    }
    for (const auto* written : {&options.output, &options.depfile}) {
      if (!written->empty() && real_path(*written) == real_path(source.path)) {
        throw Error(Failure::input, *written + " is a source, and would be overwritten",
                    "name another file");
      }
    }
  }
  if (options.package && options.output.empty())
    throw Error(Failure::input, "--package needs a place for the op",
                "name the library or its folder with -o");
  if (!options.depfile.empty() && options.output.empty())
    throw Error(Failure::input, "--depfile needs a target", "name the library with -o");
}

void print_commands(const Recipe& recipe, const Request& request, const BuildOptions& options,
                    const Context& context) {
  const Search search(context);
  Machine machine = discover(request, search);
  const Selection selection = resolve(request, machine, search);
  for (const auto& warning : selection.warnings) context.log.warning(warning);
  const auto commands =
      planned_commands(recipe, selection.toolchain, shell_words(options.launcher), context);
  if (options.format == "json") {
    Json described = recipe_to_json(recipe);
    if (recipe.keeps_asserts) described.erase("build_type");
    return print(to_text({{"schema", 1}, {"commands", commands}, {"recipe", described}}));
  }
  for (const auto& command : commands) print(shell_line(command) + "\n");
}

/// `-o DIR/NAME/` is one of several builds in DIR, unless NAME is a Python package of its own.
bool is_variant_folder(const Path& folder, const Context& context) {
  const Path real = real_path(folder);
  return !is_within(real_path(context.working_folder).string(), real.parent_path().string()) &&
         !is_file(real / "__init__.py");
}

LoadableOp build_ahead_of_time(const Recipe& recipe, const Request& request, BuildOptions& options,
                               Paths dependencies, const Builder& builder) {
  const Context& context = builder.context();
  const auto [selection, op] =
      provide_op(recipe, request, builder, options.seal.with_sources || !options.depfile.empty());
  const Path output = options.output;
  const Path library =
      absolute_path(is_folder(output) ? output / op.library.entry.output.filename() : output);
  append(dependencies, op.dependencies);
  // First, so that the library stays as it was if this cannot be written.
  if (!options.depfile.empty())
    replace_file(options.depfile, format_depfile(options.output, dependencies));
  if (options.package) {
    const TemporaryFolder scratch(context.temporary_folder);
    builder.deliver(op.library, scratch.path() / "op");
    options.seal.in_variant_folder = is_variant_folder(library.parent_path(), context);
    seal(scratch.path() / "op", library, {recipe, selection.toolchain, op.read}, options.seal,
         context);
  } else {
    builder.deliver(op.library, library);
  }
  return {library, op.built, selection.toolchain.cuda.has_value()};
}

void build(BuildOptions& options, const Context& context) {
  options.package =
      options.package || options.seal.with_sources || !options.seal.cmake_package.empty();
  Recipe recipe = options.recipe.recipe(context);
  Paths dependencies = read_files_of_options(recipe);
  recipe.like_torch = options.like_torch;
  if (recipe.like_torch)
    follow_torchs_builder(recipe, options.toolchain.settings, context.environment);
  if (recipe.like_torch && options.recipe.has_inline_sources())
    search_beside_inline_sources(recipe, context.working_folder);
  options.toolchain.may_be_bundled = options.output.empty() && !options.dry_run;
  Request request = options.toolchain.request(recipe, context);
  check_files(recipe, options);
  request.run_here = options.output.empty();
  recipe.keeps_asserts = recipe.keeps_asserts && request.run_here;
  if (ends_with(options.output, "/")) make_folders(options.output);
  if (!request.run_here && !is_folder(options.output)) recipe.file_name = name_of(options.output);
  if (options.package) recipe.link_options.push_back("-Wl,-rpath," + reserved_run_path());
  if (options.package) warn_of_fast_compile(context);
  const auto hash_of_options = [&] {
    return options_hash(recipe, request, options.recipe.inline_folder(), options.compiler);
  };
  const auto with_nvrtc = [&] {
    if (!request.run_here || options.dry_run)
      throw Error(Failure::input, "NVRTC builds only into the cache",
                  "use nvcc for -o and --dry-run");
    Json answer =
        build_with_nvrtc(recipe, request, options.device.parsed(), options.no_compile, context);
    answer["options_hash"] = hash_of_options();
    print(options.format == "text" ? answer["library"].get<std::string>() + "\n" : to_text(answer));
  };
  if (options.compiler == "nvrtc") return with_nvrtc();
  if (options.dry_run) return print_commands(recipe, request, options, context);

  const Builder builder({request.run_here ? Store::Use::load_in_place : Store::Use::copy_out,
                         options.no_compile, shell_words(options.launcher)},
                        context);
  LoadableOp op;
  try {
    op = request.run_here ? provide_here(recipe, request, builder)
                          : build_ahead_of_time(recipe, request, options, dependencies, builder);
  } catch (const Error& error) {
    if (error.kind() != Failure::toolchain || options.compiler != "auto" || !request.run_here ||
        !suits_nvrtc(recipe))
      throw;
    context.log.detail("using NVRTC: " + error.cause());
    return with_nvrtc();
  }
  if (options.format == "text") return print(op.library.string() + "\n");
  Json answer = is_file(op.library) ? library_answer(ElfFile(op.library), recipe)
                                    : Json{{"schema", 1}, {"library", op.library}};
  answer["built"] = op.built;
  answer["with_cuda"] = op.with_cuda;
  answer["options_hash"] = hash_of_options();
  print(to_text(answer));
}

}  // namespace

void add_build(Command tool) {
  const auto options = std::make_shared<BuildOptions>();
  Command command = tool.add("build", "Build an op library through the cache and print its path");
  options->recipe.declare(command);
  command.option("-o,--output", "FILE", "Build ahead of time, and copy the library here",
                 options->output);
  command.option("--depfile", "FILE", "List every input here, as a Make rule", options->depfile);
  command.flag("--package", "Make the output fit to ship, and write its manifest beside it",
               options->package);
  command.flag("--with-sources", "Package it with its sources, to be built where it does not fit",
               options->seal.with_sources);
  command.option("--site-packages", "DIR",
                 "The way from the packaged op to site-packages; the default is ..",
                 options->seal.site_packages);
  command.option("--export", "NAME", "Package it with a CMake package of this name",
                 options->seal.cmake_package);
  command.option("--launcher", "COMMAND", "Run compilers through this, such as ccache",
                 options->launcher);
  command.choice("--format", {"text", "json"}, "The form of the answer", options->format);
  command.choice(
      "--compiler", {"nvcc", "nvrtc", "auto"},
      "NVRTC builds kernel ops, which only Python loads; auto takes it where there is no nvcc",
      options->compiler);
  options->device.declare(command);
  command.flag("--dry-run", "Print the commands and run none", options->dry_run);
  command.flag("--no-compile", "Fail if the library is not in the cache", options->no_compile);
  command.flag("--like-torch", "", options->like_torch);
  options->toolchain.declare(command);
  command.on_run(options, build);
}

}  // namespace cudaop::core
