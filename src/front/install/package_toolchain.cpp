#include "front/install/package_toolchain.hpp"

#include "base/files.hpp"
#include "discover/discover.hpp"
#include "discover/fetched.hpp"
#include "discover/python.hpp"
#include "select/architectures.hpp"
#include "toolchain/complete.hpp"

namespace cudaop::core {
namespace {

/// For a build outside a view, which finds the machine's own compiler by itself.
void name_downloaded_programs(BuildEnvironment& build, const Context& context) {
  Paths path = context.environment.paths("PATH");
  append(path, fetched_programs(context));
  build.variables["PATH"] = join(to_strings(path), ":");
  const Path& compiler = build.selection.toolchain.host.path;
  if (!lies_in_any(compiler, {folder_of_downloads(context)})) return;
  build.variables["CXX"] = compiler.string();
  build.variables["CC"] =
      (compiler.parent_path() / replace_all(name_of(compiler), "g++", "gcc")).string();
}

}  // namespace

std::vector<Arch> PackageToolchain::gpus() const {
  if (!build.view) return {};
  // Selection has warned of those that it left out.
  const Targets& targets = build.selection.toolchain.cuda->targets;
  std::vector<Arch> served = gpus_to_serve(request, machine.driver);
  std::erase_if(served, [&](Arch gpu) {
    return !any_runs_on(targets, gpu, Code::machine) && !any_runs_on(targets, gpu, Code::ptx);
  });
  return served;
}

Machine discover_for_packages(Request& request, const ToolchainOptions& options,
                              const Context& context) {
  Recipe recipe{.name = "package", .with_cuda = true};
  request = options.request(recipe, context);
  check_architecture_orders(request.arch_orders);
  const Search search(context);
  Machine machine = options.framework.empty() ? discover_with_any_framework(request, search)
                                              : discover(request, search);
  put_frameworks_hint_first(request);
  if (!machine.python) machine.python = find_python(request, search);
  return machine;
}

PackageToolchain toolchain_for_package(const PackageFiles& files, const ToolchainOptions& options,
                                       const Context& context) {
  PackageToolchain chosen;
  Request& request = chosen.request;
  chosen.machine = discover_for_packages(request, options, context);
  const auto aside = reason_to_step_aside(request, chosen.machine);
  const Extras extras{.python_headers = true, .programs = files.programs()};
  if (files.needs_toolkit() && !aside) {
    if (request.arch_orders.empty() && request.arch_hints.empty() &&
        !chosen.machine.driver.gpus.empty())
      request.arch_orders = {{"--arch", "native"}};
    complete_toolchain(request, extras, context);
    chosen.build = environment_for_clean_build(request, context);
    return chosen;
  }

  if (files.needs_toolkit()) chosen.build.notes = {"building without CUDA, " + *aside};
  if (files.has_other_sources || files.has_cuda_sources) {
    request.need = CudaNeed::none;
    request.framework = FrameworkKind::none;
    chosen.build.selection = complete_toolchain(request, extras, context);
    name_downloaded_programs(chosen.build, context);
  }
  return chosen;
}

}  // namespace cudaop::core
