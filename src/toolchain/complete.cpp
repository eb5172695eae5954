#include "toolchain/complete.hpp"

#include "base/files.hpp"
#include "discover/discover.hpp"
#include "discover/fetched.hpp"
#include "discover/python.hpp"
#include "select/select.hpp"
#include "toolchain/fetch.hpp"

namespace cudaop::core {
namespace {

Strings lacking_extras(const Extras& extras, const Python& python, const Environment& environment) {
  Strings names;
  if (extras.python_headers && python.include_dir.empty()) names.push_back(python_download(python));
  Paths path = environment.paths("PATH");
  path.push_back(python.executable.parent_path());
  for (const auto& program : extras.programs) {
    if (!find_program(program, path)) names.push_back(program);
  }
  return names;
}

Strings lacking_components(const Toolchain& toolchain, const Driver& driver) {
  const Toolkit& toolkit = toolchain.cuda->toolkit;
  if (toolkit.version.major < 12) return {};
  Paths folders = toolkit.include_dirs;
  if (toolchain.framework) append(folders, toolchain.framework->cuda_include_dirs);
  Strings names;
  for (const auto& [component, header] :
       {std::pair("curand", "curand.h"), {"profiler", "cuda_profiler_api.h"}}) {
    const auto holds_it = [name = header](const Path& folder) { return is_file(folder / name); };
    if (std::ranges::none_of(folders, holds_it))
      names.push_back(component_download(component, toolkit.version));
  }
  if (!toolkit.libraries.contains("driver") && !is_file(driver.path))
    names.push_back(component_download("driver", toolkit.version));
  return names;
}

}  // namespace

Selection complete_toolchain(const Request& request, const Extras& extras, const Context& context) {
  const Search search(context);
  const Python python = find_python(request, search);
  // What a toolkit asks of a compiler, and what it lacks, shows only once it is there.
  for (;;) {
    Machine machine = discover(request, search);
    Strings names = lacking_extras(extras, python, context.environment);
    Selection selection;
    try {
      selection = resolve(request, machine, search);
    } catch (const Lacking& lacking) {
      const bool for_compiler = lacking.download == compiler_download;
      if (lacking.download.empty() || machine.cross ||
          (for_compiler && !request.compiler_orders.empty()))
        throw;
      names.push_back(lacking.download);
      if (machine.compilers.empty()) names.emplace_back(compiler_download);
      if (!fetch(names, python.executable, context)) throw;
      continue;
    }
    if (extras.usual_components && selection.toolchain.cuda && !machine.cross)
      append(names, lacking_components(selection.toolchain, machine.driver));
    if (!fetch(names, python.executable, context)) return selection;
  }
}

std::optional<Selection> fetch_for(const ToolchainOptions& options, const Strings& names,
                                   const Context& context) {
  Recipe recipe{.name = "op", .with_cuda = true};
  Request request = options.request(recipe, context);
  const Search search(context);
  fetch(names, request.python ? find_python(request, search).executable : Path(), context);

  // A toolkit is of use only with the rest, such as a g++ that it accepts.
  const auto toolkit = std::ranges::find_if(
      names, [](const std::string& name) { return starts_with(name, toolkit_prefix); });
  if (toolkit != names.end()) {
    request.root_orders = {{"cudaop fetch", (folder_of_downloads(context) / *toolkit).string()}};
    request.nvcc_orders.clear();
    return complete_toolchain(request, {}, context);
  }
  if (!names.empty()) return std::nullopt;

  if (options.framework.empty()) {
    const auto framework = discover_with_any_framework(request, search).framework;
    if (framework && !framework->cuda.known()) request.framework = FrameworkKind::none;
  }
  request.python_module = false;  // Its headers may be still to come.
  const Extras all{
      .python_headers = true, .programs = {"ninja", "cmake"}, .usual_components = true};
  return complete_toolchain(request, all, context);
}

}  // namespace cudaop::core
