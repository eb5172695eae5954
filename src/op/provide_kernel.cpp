#include "arch/gfx.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "cache/input_record.hpp"
#include "command/parse_options.hpp"
#include "discover/discover.hpp"
#include "discover/hiprtc.hpp"
#include "discover/nvrtc.hpp"
#include "discover/toolkit_places.hpp"
#include "op/hopper.hpp"
#include "op/provide.hpp"
#include "plan/kernel.hpp"
#include "select/architectures.hpp"
#include "select/nvrtc_choice.hpp"

namespace cudaop::core {
namespace {

/// Also by a directive that is split over lines.
bool may_include_others(const std::string& code) {
  const std::string rest = replace_all(code, "#include <cudaop/op.hpp>", "");
  return contains(rest, "include") || contains(rest, "\\\n") || contains(rest, "\\\r");
}

/// torch's wheels lack crt/ and CCCL, which a toolkit of the same release can add.
void add_toolkit_headers(Toolkit& nvrtc, const Request& request, Machine& machine,
                         const Search& search) {
  if (nvrtc.has_crt && nvrtc.has_cccl) return;
  if (machine.toolkits.empty()) find_toolkits(machine, request, search);
  for (const auto& candidate : machine.toolkits) {
    const Toolkit& toolkit = candidate.thing;
    if (major_minor(toolkit.version) != major_minor(nvrtc.version) || !toolkit.has_crt ||
        !toolkit.has_cccl)
      continue;
    for (const auto& folder : toolkit.include_dirs) add_once(nvrtc.include_dirs, folder);
    return;
  }
}

std::string read_code(const Path& source) {
  std::string code = read_input(source, std::size_t{256} << 20);
  refuse_utf16(code, source);
  return code;
}

/// Whether the image holds the whole path of one of the kernel's files, as __FILE__ gives it.
bool names_its_folder(const Entry& entry, const Compile& compile) {
  const std::string image = read_file(entry.output).value_or("");
  return std::ranges::any_of(recorded_files(entry.inputs, compile.roots()), [&](const Path& file) {
    if (!lies_in_any(file, compile.movable_dirs)) return false;
    const std::string text = "/" + name_of(file);
    // PTX spells a string as numbers.
    Strings numbers;
    for (const unsigned char byte : text) numbers.push_back(std::to_string(byte));
    return contains(image, text) || contains(image, join(numbers, ", "));
  });
}

/// Fills in all but what is known of the GPU.
ProvidedKernel obtain(KernelCompile kernel, const std::string& code, const Engine& engine) {
  // NVRTC cannot shorten __FILE__, so a kernel that uses it does not serve a copy of its folder.
  if (contains(code, "__FILE__") || contains(replace_all(code, "static_assert", ""), "assert("))
    kernel.compile.movable_dirs.clear();
  Done result = engine.run(kernel);
  if (!kernel.compile.movable_dirs.empty() && names_its_folder(result.entry, kernel.compile)) {
    kernel.compile.movable_dirs.clear();
    result = engine.run(kernel);
  }
  Strings inputs = {hash_text(code)};
  for (const auto& input : recorded_hashes(result.entry.inputs, result.roots))
    inputs.push_back(input.second);
  sort_unique(inputs);
  ProvidedKernel provided;
  provided.image = result.entry.output;
  if (!kernel.expression.empty()) provided.signature = read_kernel_signature(provided.image);
  provided.architecture = kernel.gfx;
  provided.nvrtc = kernel.compile.compiler;
  provided.built = result.built();
  provided.has_hidden_inputs = result.verdict.is_uncached();
  provided.inputs_hash = hash_list(inputs);
  return provided;
}

/// Empty unless that is what the request orders.
std::string ordered_gfx(const Request& request) {
  if (request.arch_orders.empty()) return {};
  const Setting& order = request.arch_orders.front();
  std::string gfx = gfx_target_in(order.value);
  for (const auto& other : request.arch_orders) {
    if (gfx_target_in(other.value) != gfx) throw conflict(order.said(), other.said());
  }
  return gfx;
}

bool needs_hopper_target(const Recipe& recipe, const Request& request, const Toolkit& nvrtc,
                         Target target, const Log& log) {
  if (!could_be_hopper({target}, *nvrtc.nvcc)) return false;
  Paths folders = recipe.include_dirs;
  const Options options = options_in(Tool::nvrtc, recipe.cuda_options);
  for (const auto& folder : values_of(options, Meaning::include_dir)) folders.emplace_back(folder);
  const Path& source = recipe.sources.at(0).path;
  const HopperCode code = hopper_code_in(source, folders);
  const bool is_ordered = orders_targets(request) || last_of(options, Meaning::gpu_code) != nullptr;
  if (is_ordered) warn_of_skipped_code(source, code, log);
  return code != HopperCode::none && !is_ordered;
}

}  // namespace

ProvidedKernel provide_kernel(const Recipe& recipe, const std::string& expression, Request request,
                              const KernelDevice& known, const Engine& engine) {
  const Context& context = engine.context();
  if (context.environment.get(record_variable)) {
    context.log.warning("the bundle leaves out " + (expression.empty() ? recipe.name : expression) +
                        ", which is compiled for the GPU at run time, so the job must be allowed "
                        "to compile" +
                        (expression.empty() ? "; to record it, build it with nvcc" : ""));
  }
  request.run_here = true;
  request.own_architectures = false;
  const Search search(context);
  const std::string code = read_code(recipe.sources.at(0).path);
  if (const std::string gfx = expression.empty() ? "" : ordered_gfx(request); !gfx.empty()) {
    for (const auto& warning : request.warnings) context.log.warning(warning);
    return obtain(plan_amd_kernel(recipe, expression, find_hiprtc(request.pinned, search), gfx),
                  code, engine);
  }
  std::optional<Arch> device = known.capability;
  Machine machine;
  machine.cpu = native_cpu();
  machine.driver.state = DriverState::working;
  machine.driver.version = known.driver;
  if (!device || !known.driver.known()) machine = discover_for_loading(request, search);
  Driver& driver = machine.driver;
  if (!device && !driver.gpus.empty()) device = driver.gpus[0].capability;
  if (device)
    driver.gpus = {{driver.gpus.empty() || driver.gpus[0].capability != *device
                        ? "asked for"
                        : driver.gpus[0].name,
                    "", *device}};

  // Finding and tracking CUDA's headers would be a good part of a small kernel's time.
  const bool needs_headers = !recipe.cuda_options.empty() || may_include_others(code);
  const auto serves = [&](const Candidate<Toolkit>& candidate) {
    return nvrtc_objection(candidate, driver).empty();
  };
  Toolkit nvrtc =
      select_nvrtc(find_nvrtcs(request, machine, search, serves, needs_headers), driver);
  Strings warnings = request.warnings;
  Target target;
  try {
    target = select_kernel_target(request, nvrtc, machine, warnings);
  } catch (const Error& error) {
    // Compiling for another GPU is no fault. A launch names its own.
    if (known.capability || error.kind() != Failure::incompatible) throw;
    driver.gpus.clear();
    device.reset();
    warnings = request.warnings;
    warnings.push_back(error.cause());
    target = select_kernel_target(request, nvrtc, machine, warnings);
  }
  for (const auto& warning : warnings) context.log.warning(warning);

  if (needs_hopper_target(recipe, request, nvrtc, target, context.log)) target.arch = hopper;

  if (needs_headers) add_toolkit_headers(nvrtc, request, machine, search);
  KernelCompile kernel = plan_kernel(recipe, code, expression, nvrtc, target);
  kernel.own_headers = own_prefix() / "include";
  if (device && contains(code, "CUDAOP_WHEN")) kernel.instance = known.instance;
  Paths headers = entries_newest_first(kernel.own_headers / "cudaop", "op");
  append(headers, entries_newest_first(kernel.own_headers / "cudaop/detail/ops"));
  for (const auto& file : headers) kernel.compile.identity.push_back(size_and_time(file));
  if (nvrtc.version >= Version{12, 8, 0} && !context.environment.flag("CUDAOP_NO_PCH"))
    kernel.heavy_start = heavy_start_of(without_byte_order_mark(code));

  ProvidedKernel provided = obtain(kernel, code, engine);
  provided.device = device;
  provided.is_on_demand = kernel.instance.has_value();
  provided.architecture = cmake_names({target})[0];
  provided.driver = driver.path;
  return provided;
}

}  // namespace cudaop::core
