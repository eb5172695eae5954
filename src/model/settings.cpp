#include "model/settings.hpp"

#include <numeric>

#include "base/error.hpp"

namespace cudaop::core {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

const std::vector<KnownSetting>& known_settings() {
  static const std::vector<KnownSetting> settings = {
      {"--cuda-root", Role::root_order, false},
      {"CUDAOP_CUDA_ROOT", Role::root_order, true},
      {"CUDAToolkit_ROOT", Role::root_order, true},
      {"CUDATOOLKIT_ROOT", Role::root_order, true},
      {"CUDA_HOME", Role::root_hint, true},
      {"CUDA_PATH", Role::root_hint, true},
      {"CUDA_ROOT", Role::root_hint, true},
      {"--nvcc", Role::nvcc_order, false},
      {"CUDAOP_NVCC", Role::nvcc_order, true},
      {"CMAKE_CUDA_COMPILER", Role::nvcc_order, false},
      {"CUDACXX", Role::nvcc_order, true},
      {"PYTORCH_NVCC", Role::nvcc_order, false},
      {"--host-compiler", Role::compiler_order, false},
      {"CUDAOP_HOST_COMPILER", Role::compiler_order, true},
      {"CMAKE_CUDA_HOST_COMPILER", Role::compiler_order, false},
      {"CUDAHOSTCXX", Role::compiler_order, true},
      {"--project-compiler", Role::compiler_hint, false},
      {"CMAKE_CXX_COMPILER", Role::compiler_hint, false},
      {"CXX", Role::compiler_hint, true},
      {"NVCC_CCBIN", Role::compiler_hint, true},
      {"CC", Role::nvcc_host_hint, false},
      {"--arch", Role::arch_order, false},
      {"ARCHITECTURES", Role::arch_order, false},
      {"CUDAOP_ARCHITECTURES", Role::arch_order, true},
      {"CMAKE_CUDA_ARCHITECTURES", Role::arch_order, false},
      {"CUDAARCHS", Role::arch_hint, true},
      {"TORCH_CUDA_ARCH_LIST", Role::arch_hint, true},
      {"--cudart", Role::cudart_order, false},
      {"CUDART", Role::cudart_order, false},
      {"CUDAOP_CUDART", Role::cudart_order, true},
      {"--python", Role::python, false},
      {"CUDAOP_PYTHON", Role::python, true},
      {"Python_EXECUTABLE", Role::python, false},
      {"Python3_EXECUTABLE", Role::python, false},
      {"PYTHON_EXECUTABLE", Role::python, false},
      {"--target", Role::target, false},
      {"CUDAOP_TARGET", Role::target, true},
      {"CMAKE_SYSTEM_PROCESSOR", Role::target, false},
      {"CUDAOP_DISABLE_CUDA", Role::cuda_off, true},
      {"DISABLE_CUDA", Role::cuda_off, true},
      {"NVCC_PREPEND_FLAGS", Role::nvcc_prepend, true},
      {"NVCC_APPEND_FLAGS", Role::nvcc_append, true},
      {"CUDAOP_PINNED", Role::pinned, true},
      {"CUDAOP_CACHE_LAYERS", Role::other, true},
      {"CUDAOP_NO_SPLIT", Role::other, true},
      {"CUDAOP_CACHE_DIR", Role::other, true},
      {"CUDAOP_CACHE_DAYS", Role::other, true},
      {"CUDAOP_CACHE_SHARED", Role::other, true},
      {"CUDAOP_CACHE_SIZE", Role::other, true},
      {"CUDAOP_EXECUTABLE", Role::other, true},
      {"CUDAOP_LAUNCHER", Role::other, true},
      {"CUDAOP_LOCK_TIMEOUT", Role::other, true},
      {"CUDAOP_NO_CACHE", Role::other, true},
      {"CUDAOP_NO_COMPILE", Role::other, true},
      {"CUDAOP_NO_LOCKS", Role::other, true},
      {"CUDAOP_PROBE_TIMEOUT", Role::other, true},
      {"CUDAOP_SYSTEM_ROOT", Role::other, true},
      {"CUDAOP_VERBOSE", Role::other, true},
  };
  return settings;
}

Settings settings_for(Role role, const Settings& given, const Environment& environment) {
  Settings found;
  for (const auto& known : known_settings()) {
    if (known.role != role) continue;
    const auto before = found.size();
    for (const auto& setting : given) {
      if (setting.name == known.name && !trim(setting.value).empty()) found.push_back(setting);
    }
    // A build system's variable hides the environment's of the same name, as it does in CMake.
    const auto value = known.in_environment ? environment.get(known.name) : std::nullopt;
    if (value && found.size() == before) found.push_back({known.name, *value});
  }
  return found;
}

std::string pinned_locations(const Settings& given, const Environment& environment) {
  const Settings found = settings_for(Role::pinned, given, environment);
  const Strings entries = split(found.empty() ? CUDAOP_BUILT_IN_PINS : found[0].value, ";:");
  for (const auto& entry : entries) {
    if (contains(entry, "=/") && entry.find_first_of("\"\\") == std::string::npos) continue;
    throw Error(Failure::input, quote(entry) + " in CUDAOP_PINNED is no location",
                "write NAME=/absolute/path, as in driver=/run/opengl-driver/lib");
  }
  return join(entries, ":");
}

Strings misspelt_variables(const Environment& environment) {
  Strings warnings;
  for (const auto& variable : environment.variables) {
    const std::string& name = variable.first;
    if (!starts_with(lower_case(name), "cudaop_") || starts_with(name, "CUDAOP_TEST_") ||
        name == "CudaOp_DIR" || lower_case(name) == "cudaop_root" || name.size() > 100) {
      continue;
    }
    const auto distance = [&](const KnownSetting& known) -> std::size_t {
      if (!starts_with(known.name, "CUDAOP_")) return SIZE_MAX;
      if (name == known.name) return 0;
      return starts_with(known.name, name)
                 ? 1
                 : 1 + edit_distance(lower_case(name), lower_case(known.name));
    };
    const auto nearest =
        std::min_element(known_settings().begin(), known_settings().end(),
                         [&](const auto& a, const auto& b) { return distance(a) < distance(b); });
    if (name != nearest->name) {
      warnings.push_back(name + " is not a CudaOp setting and is ignored; the nearest is " +
                         nearest->name);
    }
  }
  return warnings;
}

}  // namespace cudaop::core
