#include "answer.hpp"
#include "base/error.hpp"
#include "command.hpp"
#include "op/provide.hpp"
#include "toolchain/resolve.hpp"

namespace cudaop::core {
namespace {

struct PackagedOptions {
  ToolchainOptions toolchain;
  Strings arguments;
  std::string format = "text";
  bool no_compile = false;
};

void packaged(PackagedOptions& options, const Context& context) {
  if (options.arguments.size() != 2)
    throw Error(Failure::input, "packaged takes a name and a folder",
                "write them as in: cudaop packaged axpy lib");
  const Path folder = absolute_path(options.arguments[1]);
  const Policy policy{.use = Store::Use::load_in_place, .may_compile = !options.no_compile};
  const PackagedOp op =
      provide_packaged(options.arguments[0], folder, options.toolchain, policy, context);
  Json answer = library_answer(ElfFile(op.library), op.recipe);
  answer["built"] = op.built;
  answer["variant"] = nullptr;
  if (op.variant) {
    // The library may have been stripped since.
    answer["torch_namespaces"]["defined"] = op.variant->manifest->torch_namespaces.defined;
    answer["torch_namespaces"]["owned"] = op.variant->manifest->torch_namespaces.owned;
    answer["variant"] = op.library.parent_path().lexically_relative(folder);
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
  command.arguments("NAME_AND_FOLDER", "The op's name, then the package's directory",
                    options->arguments);
  command.choice("--format", {"text", "json", "fields"}, "The form of the answer", options->format);
  command.flag("--no-compile", "Fail if no variant fits and the cache has no build",
               options->no_compile);
  add_toolchain_options(command, options->toolchain);
  command.on_run(options, packaged);
}

}  // namespace cudaop::core
