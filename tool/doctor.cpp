#include "base/cache_folder.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "command.hpp"
#include "discover/discover.hpp"
#include "discover/frameworks.hpp"
#include "front/install/packages.hpp"
#include "op/self_test.hpp"
#include "report.hpp"
#include "select/architectures.hpp"
#include "select/select.hpp"
#include "toolchain/resolve.hpp"

namespace cudaop::core {
namespace {

void section(const std::string& title, const Strings& lines) {
  std::string text = "\n" + title + "\n";
  for (const auto& line : lines.empty() ? Strings{"none"} : lines)
    text += "  " + replace_all(line, "\n", "\n  ") + "\n";
  print(text);
}

Strings setting_lines(const Settings& given, const Environment& environment) {
  Strings lines;
  for (const auto& setting : given) lines.push_back(setting.said());
  Strings names = {"CONDA_PREFIX", "VIRTUAL_ENV", "CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH",
                   "MAX_JOBS"};
  for (const auto& known : known_settings()) {
    if (known.in_environment()) names.emplace_back(known.name);
  }
  for (const auto& [name, value] : environment.variables) {
    if (has(names, name)) lines.push_back(Setting{name, value}.said());
  }
  return lines;
}

/// Why the thing at `path` was not chosen.
std::string fate(const std::string& path, const std::string& failure, const Selection& selection) {
  if (!failure.empty()) return "\n    " + failure;
  for (const auto& rejection : selection.rejected) {
    if (rejection.path == path) return "\n    " + rejection.reason;
  }
  return "";
}

Strings toolkit_lines(const Machine& machine, const Selection& selection) {
  static const Strings layouts = {"installer",    "conda",   "wheels",
                                  "distribution", "HPC SDK", "components"};
  const bool ordered = !machine.toolkits.empty() && machine.toolkits[0].standing == Standing::order;
  Strings lines;
  for (const auto& candidate : machine.toolkits) {
    const Setting& origin = candidate.origin;
    const Toolkit& toolkit = candidate.thing;
    const std::string& failure = candidate.failure;
    const bool chosen =
        selection.toolchain.cuda && selection.toolchain.cuda->toolkit.identity == toolkit.identity;
    const std::string path = failure.empty() ? toolkit.root.string() : origin.value;
    std::string line = (chosen ? "* " : "  ") + path + " (from " + origin.name + ")";
    if (failure.empty())
      line += ": CUDA " + to_string(toolkit.version) + ", " +
              layouts.at(static_cast<std::size_t>(toolkit.layout));
    if (toolkit.nvcc) {
      line += ", GPUs " + dotted(toolkit.nvcc->architectures.front()) + " to " +
              dotted(ceiling_of(*toolkit.nvcc)) + ", g++ up to " +
              std::to_string(toolkit.newest_gcc) + ", clang++ up to " +
              std::to_string(toolkit.newest_clang);
    }
    const std::string why = chosen ? "" : fate(path, failure, selection);
    lines.push_back(line +
                    (why.empty() && !chosen && ordered && candidate.standing != Standing::order
                         ? "\n    another one was ordered"
                         : why));
  }
  return lines;
}

Strings compiler_lines(const Machine& machine, const Selection& selection) {
  Strings lines;
  for (const auto& candidate : machine.compilers) {
    const HostCompiler& compiler = candidate.thing;
    const std::string& failure = candidate.failure;
    const bool chosen = failure.empty() && compiler.identity == selection.toolchain.host.identity;
    if (chosen &&
        std::ranges::any_of(lines, [](const std::string& line) { return line[0] == '*'; }))
      continue;
    lines.push_back((chosen ? "* " : "  ") + describe(compiler) + ", from " +
                    candidate.origin.name +
                    (chosen ? "" : fate(compiler.path.string(), failure, selection)));
  }
  return lines;
}

Strings driver_lines(const Driver& driver) {
  if (driver.state == DriverState::absent) return {"no driver (libcuda.so.1 was not found)"};
  if (driver.state == DriverState::not_asked) return {"not asked, in a cross build"};
  if (const auto trouble = driver_trouble(driver)) return {*trouble};
  Strings lines = {driver.path.string() + ", for CUDA up to " + major_minor(driver.version)};
  for (const auto& gpu : driver.gpus) {
    lines.push_back(gpu.name + ": compute capability " + dotted(gpu.capability) + ", " +
                    std::to_string(gpu.memory >> 20) + " MiB, " + gpu.uuid);
  }
  if (driver.gpus.empty()) lines.emplace_back("no GPU is visible");
  return lines;
}

/// Every installed framework, with the toolkit that its ops would get.
Strings framework_lines(const Request& asked, const Machine& machine, const Search& search,
                        Strings& to_mend) {
  if (!machine.python) return {machine.python_failure};
  Strings lines = {"Python: " + machine.python->executable.string() +
                   (machine.python->include_dir.empty() ? " (no Python.h)" : "")};
  for (const FrameworkKind kind : {FrameworkKind::torch, FrameworkKind::jax}) {
    bool installed = false;
    try {
      const Framework framework = find_framework(kind, *machine.python, search);
      installed = true;
      lines.push_back(describe(framework) + " in " + framework.root.string());
      if (framework.cudart) lines.back() += "\n    runtime: " + framework.cudart->path.string();
      if (kind == asked.framework || !framework.cuda.known() || asked.cuda_off) continue;
      Request request = asked;
      request.framework = kind;
      const Search remembering(search.context);
      Machine own = discover(request, remembering);
      lines.back() +=
          "\n    its ops use: " +
          resolve(request, own, remembering).toolchain.cuda.value_or(Cuda()).toolkit.root.string();
    } catch (const Error& error) {
      (installed ? to_mend : lines).emplace_back(error.what());
    }
  }
  return lines;
}

void examine_packages(const ToolchainOptions& options, const Context& context) {
  const PackageJudge judge(options, context);
  const Surroundings& here = judge.surroundings();
  Strings gpus;
  for (const Arch gpu : here.gpus) gpus.push_back(dotted(gpu));
  print("For " + (here.torch ? describe(*here.torch) : "no torch") + ", and " +
        (gpus.empty() ? "no GPU (name some with --arch)" : "GPUs of " + join(gpus, " ")) + "\n");
  Strings fitting;
  Strings others;
  Strings rebuild;
  for (const auto& package : judge.installed()) {
    const std::string label = package.name + " " + package.version;
    if (package.misfit.empty()) {
      fitting.push_back(label);
      continue;
    }
    others.push_back(
        label + ": " + package.misfit +
        (package.rebuild.empty()
             ? "\n  it came as a wheel file, so give its sources to `cudaop install` yourself"
             : ""));
    append(rebuild, package.rebuild);
  }
  section("Packages that fit", fitting);
  section("Packages that do not fit", others);
  if (others.empty()) return;
  Strings command = {"cudaop", "install", "--no-deps"};
  append(command, options.words());
  append(command, rebuild.empty() ? Strings{"SOURCES"} : rebuild);
  throw Error(Failure::incompatible, "some packages must be built again", shell_line(command));
}

void examine_machine(const ToolchainOptions& options, const Context& context) {
  const Environment& environment = context.environment;
  Recipe recipe{.name = "op", .with_cuda = true};
  Request request = options.request(recipe, context);
  if (request.cuda_off) request.need = CudaNeed::if_found;
  const Search search(context, Search::Facts::renew);
  Machine machine = discover(request, search, Scope::everything);
  Selection selection;
  Strings failures;
  try {
    selection = resolve(request, machine, search);
  } catch (const Error& error) {
    failures.emplace_back(error.what());
  }

  Strings to_mend = selection.warnings;
  print("CudaOp " CUDAOP_VERSION " on " + native_cpu() + ", glibc " + major_minor(machine.glibc) +
        ", cache in " + context.cache_folder.string() + "\n");
  section("Settings", setting_lines(options.settings, environment));
  section("Toolkits (* chosen)", toolkit_lines(machine, selection));
  section("Host compilers (* chosen)", compiler_lines(machine, selection));
  section("Driver and GPUs", driver_lines(machine.driver));
  section("Frameworks", framework_lines(request, machine, search, to_mend));
  for (const auto& [pair, trial] : machine.trials) {
    if (!trial.passed)
      section("Failed trial compile", {std::string(trim(trial.output.substr(0, 2000)))});
  }
  if (failures.empty()) {
    section("Choice", summary_lines(selection, machine.driver));
    Strings lines;
    for (const auto& [name, result, detail] : self_test(selection.toolchain, machine, context)) {
      const bool failed = result == SelfTestStage::Result::failed;
      lines.push_back(name + (failed           ? ": FAILED"
                              : detail.empty() ? ": ok"
                                               : ": skipped, " + detail));
      if (failed) failures.push_back(detail);
    }
    section("Test", lines);
  }
  if (const auto reason = why_untrusted(context.cache_folder, environment)) {
    to_mend.push_back("the cache " + *reason +
                      "\nfix: set CUDAOP_CACHE_DIR to a folder of your own");
  }
  append(to_mend, failures);
  section("To mend", to_mend.empty() ? Strings{"nothing"} : to_mend);
  if (!failures.empty())
    throw Error(Failure::toolchain, "this machine cannot build and run ops; see \"To mend\" above");
}

struct DoctorOptions {
  ToolchainOptions toolchain;
  bool packages = false;
};

void doctor(DoctorOptions& options, const Context& context) {
  (options.packages ? examine_packages : examine_machine)(options.toolchain, context);
}

}  // namespace

void add_doctor(Command tool) {
  const auto options = std::make_shared<DoctorOptions>();
  Command command =
      tool.add("doctor", "List everything found, test the choice, and say what to mend");
  command.flag("--packages",
               "Instead, list the installed extensions that do not fit this torch or these GPUs",
               options->packages);
  add_toolchain_options(command, options->toolchain);
  command.on_run(options, doctor);
}

}  // namespace cudaop::core
