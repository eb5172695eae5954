#include "base/error.hpp"
#include "base/json.hpp"
#include "base/log.hpp"
#include "build/build_op.hpp"
#include "build/depfile.hpp"
#include "build/load_check.hpp"
#include "build/resolve.hpp"
#include "discover/discover.hpp"
#include "model/recipe_json.hpp"
#include "toolchain_options.hpp"

namespace cudaop {
namespace {

struct BuildOptions {
  ToolchainOptions toolchain;
  Strings arguments;
  std::string recipe_file;
  Strings include_dirs;
  Strings system_include_dirs;
  Strings source_architectures;
  /// The lists and flags that need no conversion.
  Recipe given;
  std::string build_type;
  std::string standard;
  std::string launcher;
  std::string output;
  std::string depfile;
  std::string format = "text";
  bool dry_run = false;
  bool no_compile = false;
};

void set_source_architectures(Recipe& recipe, const std::string& assignment) {
  const auto equals = assignment.rfind('=');
  for (auto& source : recipe.sources) {
    if (equals == std::string::npos || source.path != absolute_path(assignment.substr(0, equals)))
      continue;
    source.architectures = assignment.substr(equals + 1);
    return;
  }
  throw Error(Failure::input, "--source-arch " + quote(assignment) + " names none of the sources",
              "write FILE=LIST, as in kernel.cu=9.0a");
}

Recipe recipe_of(const BuildOptions& options) {
  Recipe recipe = options.recipe_file.empty() ? Recipe() : read_recipe(options.recipe_file);
  if (options.arguments.empty() && options.recipe_file.empty()) {
    throw Error(Failure::input, "the op's name and sources are missing",
                "write them as in: cudaop build axpy axpy.cu");
  }
  for (const auto& argument : options.arguments) {
    if (&argument == options.arguments.data()) {
      recipe.name = argument;
    } else {
      recipe.sources.push_back({absolute_path(argument)});
    }
  }
  for (const auto& assignment : options.source_architectures)
    set_source_architectures(recipe, assignment);
  for (const auto& folder : options.include_dirs)
    recipe.include_dirs.push_back(absolute_path(folder));
  for (const auto& folder : options.system_include_dirs)
    recipe.system_include_dirs.push_back(absolute_path(folder));
  for (const auto& library : options.given.link_libraries) {
    const bool is_path = !starts_with(library, "-") && (contains(library, "/") || is_file(library));
    recipe.link_libraries.push_back(is_path ? absolute_path(library).string() : library);
  }
  append(recipe.definitions, options.given.definitions);
  append(recipe.cuda_options, options.given.cuda_options);
  append(recipe.cxx_options, options.given.cxx_options);
  append(recipe.link_options, options.given.link_options);
  recipe.separable = recipe.separable || options.given.separable;
  recipe.with_cuda = recipe.with_cuda || options.given.with_cuda;
  if (!options.build_type.empty())
    recipe.build_type = parse_build_type(options.build_type, "--build-type");
  if (!options.standard.empty()) recipe.standard = std::stoi(options.standard);
  return recipe;
}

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
  if (!options.depfile.empty() && options.output.empty())
    throw Error(Failure::input, "--depfile needs a target", "name the library with -o");
}

std::string result_json(const Path& library, const BuiltOp& op, const Recipe& recipe,
                        const Selection& selection) {
  const auto& cuda = selection.toolchain.cuda;
  Json json = {{"schema", 1},
               {"library", library},
               {"hash", op.library.entry.output_hash},
               {"built", op.built},
               {"with_cuda", cuda.has_value()},
               {"architectures", cmake_names(cuda ? cuda->targets : Targets())}};
  if (recipe.framework == FrameworkKind::torch) {
    const TorchNamespaces namespaces = torch_namespaces(library);
    json["torch_namespaces"] = {{"defined", namespaces.defined},
                                {"owned", namespaces.owned},
                                {"implemented", namespaces.implemented}};
  }
  return to_text(json);
}

void build(BuildOptions& options) {
  const Environment& environment = Environment::current();
  Recipe recipe = recipe_of(options);
  Request request = options.toolchain.request(recipe);
  check_files(recipe, options);
  request.run_here = options.output.empty();
  const Search search(environment);
  Machine machine = discover(request, search);
  const Selection selection = resolve(request, machine, search);
  for (const auto& warning : selection.warnings) log::warning(warning);
  const bool portable =
      selection.toolchain.cuda && starts_with(selection.targets_reason, "the portable list");

  if (options.dry_run) {
    const auto commands = planned_commands(recipe, selection.toolchain);
    if (options.format == "json")
      return print(
          to_text({{"schema", 1}, {"commands", commands}, {"recipe", recipe_to_json(recipe)}}));
    for (const auto& command : commands) print(shell_line(command) + "\n");
    return;
  }
  const std::string launcher = !options.launcher.empty()
                                   ? options.launcher
                                   : environment.get("CUDAOP_LAUNCHER").value_or("");
  const Builder builder({request.run_here, options.no_compile, shell_words(launcher)});
  const BuiltOp op = build_op(recipe, selection.toolchain, builder, !options.depfile.empty());
  if (op.built && portable)
    log::note("built " + recipe.name + " for " + describe(selection.toolchain.cuda->targets) +
              ", " + selection.targets_reason);
  if (op.built && uses_cuda(recipe) && !selection.toolchain.cuda)
    log::note("built " + recipe.name + " without CUDA: " + selection.toolkit_reason);

  Path library = op.library.entry.output;
  if (request.run_here) {
    check_cxx_runtime(library, request.loaded);
  } else {
    library = absolute_path(is_folder(options.output) ? Path(options.output) / library.filename()
                                                      : Path(options.output));
    deliver(op.library, library);
    if (!options.depfile.empty())
      replace_file(options.depfile, format_depfile(options.output, op.dependencies));
  }
  print(options.format == "json" ? result_json(library, op, recipe, selection)
                                 : library.string() + "\n");
}

}  // namespace

void add_build(Command tool) {
  const auto options = std::make_shared<BuildOptions>();
  Command command = tool.add("build", "Build an op library through the cache and print its path");
  command.arguments("NAME_AND_SOURCES", "The op's name, then its .cu, .cpp and .c files",
                    options->arguments);
  command.option("--recipe", "FILE", "Start from this recipe; other options add to it",
                 options->recipe_file);
  command.option("-I,--include", "DIR", "Add an include folder", options->include_dirs);
  command.option("--system-include", "DIR", "Add an include folder whose warnings are not shown",
                 options->system_include_dirs);
  command.option("-D,--define", "NAME[=VALUE]", "Define a macro", options->given.definitions);
  command.option("-l,--link", "LIBRARY", "Link a file, or a library by name, such as cublas",
                 options->given.link_libraries);
  command.option("--cuda-option", "OPTION", "Pass an option to nvcc", options->given.cuda_options);
  command.option("--cxx-option", "OPTION", "Pass an option to the compiler of C and C++ sources",
                 options->given.cxx_options);
  command.option("--link-option", "OPTION", "Pass an option to the link",
                 options->given.link_options);
  command.option("--source-arch", "FILE=LIST", "Give one source its own architectures",
                 options->source_architectures);
  command.option("--build-type", "TYPE",
                 "Release (default), Debug, RelWithDebInfo, MinSizeRel or None",
                 options->build_type);
  command.choice("--std", {"17", "20", "23", "26"}, "The lowest C++ standard to use",
                 options->standard);
  command.flag("--separable", "Let device code call into other sources", options->given.separable);
  command.flag("--with-cuda", "Use the toolkit although no source is a .cu file",
               options->given.with_cuda);
  command.option("-o,--output", "FILE", "Build ahead of time, and copy the library here",
                 options->output);
  command.option("--depfile", "FILE", "List every input here, as a Make rule", options->depfile);
  command.option("--launcher", "COMMAND", "Run compilers through this, such as ccache",
                 options->launcher);
  command.choice("--format", {"text", "json"}, "The form of the answer", options->format);
  command.flag("--dry-run", "Print the commands and run none", options->dry_run);
  command.flag("--no-compile", "Fail if the library is not in the cache", options->no_compile);
  options->toolchain.declare(command);
  command.on_run(options, build);
}

}  // namespace cudaop
