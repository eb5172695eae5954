#include "op/build.hpp"

#include "answer.hpp"
#include "base/hash.hpp"
#include "base/json.hpp"
#include "front/view/choices.hpp"
#include "model/recipe_json.hpp"
#include "recipe_options.hpp"

namespace cudaop::core {
namespace {

struct BuildOptions : BuildOrder {
  RecipeOptions recipe;
  std::string format = "text";
};

void print_commands(const std::vector<Strings>& commands, const Recipe& recipe,
                    const std::string& format) {
  if (format == "json") {
    Json described = recipe_to_json(recipe);
    if (recipe.keeps_asserts) described.erase("build_type");
    return print(to_text({{"schema", 1}, {"commands", commands}, {"recipe", described}}));
  }
  for (const auto& command : commands) print(shell_line(command) + "\n");
}

Json answer_for(const LoadableOp& op, const Recipe& recipe) {
  Json answer = is_file(op.library) ? library_answer(ElfFile(op.library), recipe)
                                    : Json{{"schema", 1}, {"library", op.library}};
  answer.update({{"built", op.built}, {"with_cuda", op.with_cuda}});
  return answer;
}

/// For the Python package, which makes ops of it.
Json answer_for(const KernelOps& provided, const Recipe& recipe, const std::string& options_hash) {
  Json modules;
  Strings parts;
  bool built = false;
  for (const auto& [source, kernel, ops] : provided.modules) {
    Json listed = Json::array();
    for (const auto& op : ops)
      listed.push_back({{"text", op.text}, {"types", op.types}, {"kernels", op.kernels}});
    modules.push_back({{"source", source},
                       {"inputs_hash", kernel.inputs_hash},
                       {"image", kernel.image},
                       {"ops", listed}});
    if (kernel.is_on_demand) {
      append(parts, {kernel.inputs_hash, options_hash, kernel.architecture, kernel.nvrtc.string(),
                     size_and_time(kernel.nvrtc)});
    } else {
      parts.push_back(hash_file(kernel.image).value_or(""));
    }
    built = built || kernel.built;
  }
  const ProvidedKernel& first = provided.modules.front().kernel;
  return {{"schema", 1},
          {"name", recipe.name},
          {"compiler", "nvrtc"},
          {"framework", "none"},
          {"python_module", false},
          {"with_cuda", true},
          {"built", built},
          {"modules", modules},
          {"library", first.image},
          {"architectures", Strings{first.architecture}},
          {"device", first.device ? dotted(*first.device) : ""},
          {"driver", first.driver},
          {"hash", hash_list(parts)},
          {"torch_namespaces",
           {{"defined", Strings()}, {"owned", Strings()}, {"portable", provided.namespaces}}}};
}

void build_and_print(BuildOptions& options, const Context& context) {
  Recipe recipe = options.recipe.recipe(context);
  options.inline_folder = options.recipe.inline_folder();
  const auto [product, hash] = build(recipe, options, context);
  if (const auto* commands = std::get_if<std::vector<Strings>>(&product))
    return print_commands(*commands, recipe, options.format);
  const auto* op = std::get_if<LoadableOp>(&product);
  if (op != nullptr && !options.output.empty()) note_output(op->library, Made::by_link, context);
  if (op != nullptr && options.format == "text") return print(op->library.string() + "\n");
  Json answer = op != nullptr ? answer_for(*op, recipe)
                              : answer_for(std::get<KernelOps>(product), recipe, hash);
  answer["options_hash"] = hash;
  print(options.format == "text" ? answer["library"].get<std::string>() + "\n" : to_text(answer));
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
  add_device_options(command, options->device);
  command.option("--instance", "NUMBER", "", [&device = options->device](const std::string& text) {
    device.instance = parse_integer(text);
  });
  command.option("--compile-commands", "FILE",
                 "Add the sources to this compile_commands.json, for clangd",
                 options->compile_commands);
  command.flag("--dry-run", "Print the commands and run none", options->dry_run);
  command.flag("--no-compile", "Fail if the library is not in the cache", options->no_compile);
  command.flag("--like-torch", "", options->like_torch);
  add_toolchain_options(command, options->toolchain);
  command.on_run(options, build_and_print);
}

}  // namespace cudaop::core
