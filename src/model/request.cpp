#include "model/request.hpp"

#include "base/error.hpp"

namespace cudaop::core {
namespace {

Cudart ordered_cudart(const Settings& orders) {
  Cudart cudart = Cudart::automatic;
  const Setting* first = nullptr;
  for (const auto& order : orders) {
    const Cudart value = parse_cudart(order.value, order.name);
    if (value == Cudart::automatic) continue;
    if (first != nullptr && value != cudart) {
      throw conflict(first->said(), order.said());
    }
    first = &order;
    cudart = value;
  }
  return cudart;
}

}  // namespace

void put_frameworks_hint_first(Request& request) {
  if (request.framework != FrameworkKind::torch) return;
  std::stable_partition(request.arch_hints.begin(), request.arch_hints.end(),
                        [](const Setting& hint) { return hint.name == "TORCH_CUDA_ARCH_LIST"; });
}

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
  request.nvcc_host_hints = all(Role::nvcc_host_hint);
  request.arch_hints = all(Role::arch_hint);
  request.cudart = ordered_cudart(all(Role::cudart_order));
  request.python = first(Role::python);
  request.target = first(Role::target);
  request.pinned = pinned_locations(given, environment);
  request.warnings = misspelt_variables(environment);

  for (const auto& order : all(Role::arch_order)) {
    // To CMake, OFF means "pass no architecture".
    if (!ends_with(order.name, "CUDA_ARCHITECTURES") || is_true(order.value))
      request.arch_orders.push_back(order);
  }
  put_frameworks_hint_first(request);
  for (const auto& setting : all(Role::cuda_off)) {
    if (!request.cuda_off && is_true(setting.value)) request.cuda_off = setting;
  }

  if (const auto flags = first(Role::nvcc_prepend))
    request.nvcc_prepend = shell_words(flags->value);
  if (const auto flags = first(Role::nvcc_append)) request.nvcc_append = shell_words(flags->value);
}

}  // namespace cudaop::core
