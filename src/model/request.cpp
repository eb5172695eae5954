#include "model/request.hpp"

#include "base/error.hpp"

namespace cudaop::core {
namespace {

/// Removes an nvcc option in all its spellings, and returns its last value.
std::optional<std::string> take_option(Strings& options, const Strings& names) {
  std::optional<std::string> value;
  Strings rest;
  for (std::size_t i = 0; i < options.size(); ++i) {
    if (!has(names, options[i].substr(0, options[i].find('=')))) {
      rest.push_back(options[i]);
    } else if (contains(options[i], "=")) {
      value = options[i].substr(options[i].find('=') + 1);
    } else if (i + 1 < options.size()) {
      value = options[++i];
    }
  }
  options = std::move(rest);
  return value == "" ? std::nullopt : value;
}

Cudart ordered_cudart(const Settings& orders) {
  Cudart cudart = Cudart::automatic;
  const Setting* first = nullptr;
  for (const auto& order : orders) {
    const Cudart value = parse_cudart(order.value, order.name);
    if (value == Cudart::automatic) continue;
    if (first != nullptr && value != cudart) {
      throw Error(Failure::toolchain, first->said() + " conflicts with " + order.said(),
                  "remove one of the two");
    }
    first = &order;
    cudart = value;
  }
  return cudart;
}

}  // namespace

void apply_settings(Request& request, const Settings& given, const Environment& environment) {
  const auto all = [&](Role role) { return settings_for(role, given, environment); };
  const auto first = [&](Role role) {
    const Settings found = all(role);
    return found.empty() ? std::nullopt : std::optional(found.front());
  };
  request.root_orders = all(Role::root_order);
  request.root_hints = all(Role::root_hint);
  request.nvcc_orders = all(Role::nvcc_order);
  request.compiler_orders = all(Role::compiler_order);
  request.compiler_hints = all(Role::compiler_hint);
  request.arch_hints = all(Role::arch_hint);
  request.cudart = ordered_cudart(all(Role::cudart_order));
  request.python = first(Role::python);
  request.target = first(Role::target);
  request.pinned = pinned_locations(given, environment);
  request.warnings = misspelt_variables(environment);

  for (const auto& order : all(Role::arch_order)) {
    // To CMake, OFF means "pass no architecture".
    if (order.name != "CMAKE_CUDA_ARCHITECTURES" || is_true(order.value))
      request.arch_orders.push_back(order);
  }
  if (request.framework == FrameworkKind::torch) {
    std::stable_partition(request.arch_hints.begin(), request.arch_hints.end(),
                          [](const Setting& hint) { return hint.name == "TORCH_CUDA_ARCH_LIST"; });
  }
  for (const auto& setting : all(Role::cuda_off)) {
    if (!request.cuda_off && is_true(setting.value)) request.cuda_off = setting;
  }

  // These flags become part of our own command line, which then holds exactly one -ccbin. To nvcc a
  // prepended one is a default and an appended one overrides everything.
  if (const auto flags = first(Role::nvcc_prepend))
    request.nvcc_prepend = shell_words(flags->value);
  if (const auto flags = first(Role::nvcc_append)) request.nvcc_append = shell_words(flags->value);
  if (const auto ccbin = take_ccbin(request.nvcc_prepend)) {
    request.compiler_hints.push_back({"NVCC_PREPEND_FLAGS' -ccbin", *ccbin});
  }
  if (const auto ccbin = take_ccbin(request.nvcc_append)) {
    request.compiler_orders.push_back({"NVCC_APPEND_FLAGS' -ccbin", *ccbin});
  }
  request.own_architectures = request.own_architectures ||
                              names_architectures(request.nvcc_prepend) ||
                              names_architectures(request.nvcc_append);
}

std::optional<std::string> take_ccbin(Strings& options) {
  return take_option(options, {"-ccbin", "--compiler-bindir"});
}

bool take_architectures(Strings& options) {
  const auto before = options.size();
  take_option(options, {"-gencode", "--generate-code", "-arch", "--gpu-architecture", "-code",
                        "--gpu-code"});
  return options.size() != before;
}

bool names_architectures(Strings options) { return take_architectures(options); }

}  // namespace cudaop::core
