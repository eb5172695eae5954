#include "base/error.hpp"
#include "base/json.hpp"
#include "command.hpp"
#include "discover/driver.hpp"
#include "inspect/coverage.hpp"
#include "inspect/device_images.hpp"
#include "inspect/system_needs.hpp"
#include "kernel_report.hpp"
#include "model/settings.hpp"
#include "package/run_path.hpp"
#include "select/select.hpp"

namespace cudaop::core {
namespace {

struct InspectOptions {
  Strings library;
  std::string format = "text";
  std::string device;
  std::string threads;
  bool kernels = false;
};

/// Adds the kernels to the answer, and returns their table.
std::string report_kernels(const ElfFile& file, const InspectOptions& options, Json& json) {
  const auto threads = options.threads.empty() ? 0 : parse_integer(options.threads).value_or(-1);
  if (threads < 0 || threads > 1024)
    throw Error(Failure::input, "a block cannot have " + options.threads + " threads",
                "give 1 to 1024");
  json["kernels"] = nullptr;
  const ElfFile::Section* code = file.section_named(".nv_fatbin");
  if (!options.kernels && code != nullptr && code->size > (8U << 20U))
    return "kernels:  too many to list unasked; --kernels does\n";
  try {
    json["kernels"] = kernels_json(file, static_cast<int>(threads));
  } catch (const Error& error) {
    if (options.kernels) throw;
    return "kernels:  " + error.cause() + "\n";
  }
  return kernels_text(json["kernels"]);
}

std::string cudart_linkage(const ElfFile& file, const DynamicInfo& info) {
  if (std::ranges::any_of(info.needed,
                          [](const auto& name) { return starts_with(name, "libcudart"); }))
    return "shared";
  for (const auto read : {&ElfFile::dynamic_symbols, &ElfFile::all_symbols}) {
    const SymbolTable table = (file.*read)();
    for (const auto& symbol : table.symbols) {
      if (symbol.name == "__cudaRegisterFatBinary")
        return symbol.defined ? "static" : "left to the process";
    }
  }
  // A stripped file. Only cudart can have registered its device code.
  return read_fatbins(file).empty() ? "none" : "static";
}

Driver driver_to_check(const InspectOptions& options, const Context& context) {
  if (options.device.empty()) {
    const Search search(context);
    return find_driver(search, pinned_locations({}, search.environment));
  }
  Driver driver;
  driver.gpus.push_back({"a GPU", "", parse_device(options.device)});
  return driver;
}

/// Registers and the like are settled only when the driver compiles it, so it lists no kernels.
void inspect_ptx(const DeviceImage& ptx, const InspectOptions& options) {
  if (options.format == "ptx") return print(ptx.contents);
  if (options.format != "text" && options.format != "json")
    throw Error(Failure::input, options.library[0] + " holds no machine code", "use --format ptx");
  if (!options.device.empty() && !runs_on(ptx.target, parse_device(options.device)))
    throw Error(Failure::incompatible, options.library[0] + " does not run on " + options.device,
                "build it with " + options.device + " among its architectures");
  const Json json = {{"schema", 1},
                     {"architectures", cmake_names({ptx.target})},
                     {"gencode", gencode_options({ptx.target})},
                     {"kernels", Json::array()}};
  print(options.format == "json" ? to_text(json) : "targets:  " + describe({ptx.target}) + "\n");
}

void inspect(InspectOptions& options, const Context& context) {
  if (options.library.size() != 1)
    throw Error(Failure::input, "inspect takes one library",
                "write it as in: cudaop inspect libaxpy.so");
  if (const auto ptx = bare_ptx(options.library[0])) return inspect_ptx(*ptx, options);
  const ElfFile file(options.library[0]);
  const DynamicInfo info = file.dynamic_info();
  if (options.format == "auditwheel")
    return print(join(auditwheel_options(info.needed), " ") + "\n");
  if (options.format == "ptx") return print_ptx(file);
  if (options.format == "sass") return print_sass(file, context);
  const auto own_arch = arch_of_cubin(file);
  const FatbinGroups groups =
      own_arch ? FatbinGroups{{{{*own_arch, Code::machine}}, {}, 1}} : read_fatbins(file);
  const Targets targets = all_targets(groups);
  const std::string cudart = cudart_linkage(file, info);
  Json json = {{"schema", 1},
               {"architectures", cmake_names(targets)},
               {"gencode", gencode_options(targets)},
               {"fatbins", Json::array()},
               {"cudart", cudart},
               {"needed", info.needed},
               {"rpath", info.search_path},
               {"devices", Json::array()}};
  std::string text = "targets:  " + describe(targets) + "\n";
  for (const auto& group : groups) {
    json["fatbins"].push_back({{"count", group.count},
                               {"architectures", cmake_names(group.targets)},
                               {"ptx_needs_driver", release_or_null(group.ptx_needs)}});
    if (groups.size() > 1)
      text += "          " + std::to_string(group.count) +
              " of its CUDA files with their own: " + describe(group.targets) + "\n";
  }
  const auto or_none = [](const Strings& items) {
    return (items.empty() ? "none" : join(items, " ")) + "\n";
  };
  text += "gencode:  " + or_none(gencode_options(targets)) + "cudart:   " + cudart +
          "\nneeds:    " + or_none(info.needed) + "rpath:    " + or_none(info.search_path);
  const SystemNeeds needs = system_needs(file);
  Strings oldest;
  for (const auto& [key, label, version] : {std::tuple("glibc", "glibc ", needs.glibc),
                                            {"glibcxx", "libstdc++ with GLIBCXX_", needs.glibcxx},
                                            {"cxxabi", "libstdc++ with CXXABI_", needs.cxxabi}}) {
    json[key] = version.known() ? Json(symbol_version(version)) : Json();
    if (version.known()) oldest.push_back(label + symbol_version(version));
  }
  text += "oldest:   " + (oldest.empty() ? "any glibc" : join(oldest, ", ")) + "\n";

  const Driver driver = driver_to_check(options, context);
  if (driver.gpus.empty())
    text += driver_trouble(driver).value_or("no GPU is visible; --device X.Y checks any") + "\n";
  std::string refusal;
  for (const auto& gpu : driver.gpus) {
    static const Strings kinds = {"machine code", "ptx", "partly", "none"};
    const Coverage coverage = coverage_of(groups, gpu.capability, driver.version);
    const std::string verdict = (coverage.runs() ? "runs on " : "does not run on ") + gpu.name +
                                " (" + dotted(gpu.capability) + ") " + coverage.reason;
    json["devices"].push_back({{"name", gpu.name},
                               {"compute_capability", dotted(gpu.capability)},
                               {"runs", coverage.runs()},
                               {"by", kinds.at(static_cast<std::size_t>(coverage.kind))},
                               {"reason", coverage.reason}});
    text += verdict + "\n";
    if (!coverage.runs()) refusal = verdict;
  }
  text += report_kernels(file, options, json);
  print(options.format == "json" ? to_text(json) : text);
  if (!options.device.empty() && !refusal.empty()) {
    throw Error(Failure::incompatible, options.library[0] + " " + refusal,
                "build it with " + options.device + " among its architectures");
  }
}

}  // namespace

void add_inspect(Command tool) {
  const auto options = std::make_shared<InspectOptions>();
  Command command =
      tool.add("inspect", "Show a library's GPU code and needs, and whether it runs here");
  command.arguments("LIBRARY", "Any shared library or cubin; it is not loaded", options->library);
  command.choice("--format", {"text", "json", "auditwheel", "ptx", "sass"},
                 "The form of the answer", options->format);
  command.option("--device", "X.Y",
                 "Check this compute capability, and fail if it cannot run there", options->device);
  command.flag("--kernels", "List the kernels of a large library too", options->kernels);
  command.option("--threads", "N", "The size of a block, for the occupancy", options->threads);
  command.on_run(options, inspect);
}

}  // namespace cudaop::core
