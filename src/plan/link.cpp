#include "base/error.hpp"
#include "plan/plan.hpp"
#include "plan/usage.hpp"

namespace cudaop::core {
namespace {

void add_named_library(LinkUsage& usage, const std::string& item, const Toolchain& toolchain) {
  const bool must_be_toolkits = starts_with(item, "CudaOp::");
  const std::string name = must_be_toolkits          ? item.substr(8)
                           : starts_with(item, "-l") ? item.substr(2)
                                                     : item;
  const Libraries libraries = available_libraries(toolchain);
  const auto found = libraries.find(name == "cuda"        ? "driver"
                                    : name == "nvidia-ml" ? "nvml"
                                                          : name);
  if (toolchain.cuda && (name == "cudart" || name == "cudart_static"))
    return;  // Never a second one.
  if (found != libraries.end()) return add_library(usage, found->second);
  if (must_be_toolkits) {
    if (!toolchain.cuda) return;
    throw Error(Failure::toolchain,
                "the toolkit at " + toolchain.cuda->toolkit.root.string() + " has no library " +
                    quote(name),
                "install that component of the toolkit");
  }
  const Path file = item;
  if (file.is_absolute() && contains(name_of(file), ".so"))
    add_once(usage.run_path, file.parent_path());
  usage.libraries.push_back(item[0] == '-' || file.is_absolute() ? item : "-l" + item);
}

}  // namespace

Step plan_link(const Recipe& recipe, const Toolchain& toolchain, const Paths& objects) {
  LinkUsage own;
  for (const auto& item : recipe.link_libraries) {
    if (!item.empty()) add_named_library(own, item, toolchain);
  }
  const LinkUsage usage = link_usage(recipe, toolchain);

  Step step;
  step.kind = Step::Kind::link;
  step.command = {toolchain.host.path.string()};
  append(step.command, toolchain.host.options);
  if (!recipe.executable) append(step.command, {"-shared", "-fPIC"});
  if (!recipe.python_module && !recipe.executable)
    step.command.push_back("-Wl,-soname," + library_file_name(recipe, toolchain));
  append(step.command, usage.options);
  for (const auto& option : own.options) add_once(step.command, option);
  for (const auto& folder : usage.run_path) add_once(own.run_path, folder);
  for (const auto& folder : own.run_path)
    append(step.command, {"-Xlinker", "-rpath=" + folder.string()});
  step.inputs = objects;
  // The user's options may name libraries too, so they follow the objects.
  step.trailing = recipe.link_options;
  append(step.trailing, own.libraries);
  append(step.trailing, usage.libraries);
  step.identity = {toolchain.host.identity,
                   toolchain.framework ? toolchain.framework->identity : ""};
  for (const auto* options : {&step.command, &step.trailing}) {
    for (std::size_t i = 0; i < options->size(); ++i) {
      const std::string& option = (*options)[i];
      if (!starts_with(option, "-L")) continue;
      add_once(step.fixed_dirs,
               option == "-L" && i + 1 < options->size() ? (*options)[i + 1] : option.substr(2));
    }
  }
  return step;
}

}  // namespace cudaop::core
