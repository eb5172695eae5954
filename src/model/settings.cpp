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
      {"--cuda-root", Role::root_order, Given::by_caller},
      {"CUDAOP_CUDA_ROOT", Role::root_order, Given::in_both},
      {"CUDAToolkit_ROOT", Role::root_order, Given::in_both},
      {"CUDATOOLKIT_ROOT", Role::root_order, Given::in_both},
      {"CUDAToolkit_BIN_DIR", Role::root_hint, Given::in_cmake},
      {"CUDA_HOME", Role::root_hint, Given::in_both},
      {"CUDA_PATH", Role::root_hint, Given::in_both},
      {"CUDA_ROOT", Role::root_hint, Given::in_both},
      {"--nvcc", Role::nvcc_order, Given::by_caller},
      {"CUDAOP_NVCC", Role::nvcc_order, Given::in_both},
      {"CMAKE_CUDA_COMPILER", Role::nvcc_order, Given::in_cmake},
      {"CUDACXX", Role::nvcc_order, Given::in_environment},
      {"PYTORCH_NVCC", Role::nvcc_order, Given::by_caller},
      {"--glibc", Role::compiler_order, Given::by_caller},
      {"--host-compiler", Role::compiler_order, Given::by_caller},
      {"CUDAOP_HOST_COMPILER", Role::compiler_order, Given::in_both},
      {"CMAKE_CUDA_HOST_COMPILER", Role::compiler_order, Given::in_cmake},
      {"CUDAHOSTCXX", Role::compiler_order, Given::in_environment},
      {"--project-compiler", Role::compiler_hint, Given::by_caller},
      {"CMAKE_CXX_COMPILER", Role::compiler_hint, Given::in_cmake},
      {"CXX", Role::compiler_hint, Given::in_environment},
      {"NVCC_CCBIN", Role::compiler_hint, Given::in_environment},
      {"CC", Role::nvcc_host_hint, Given::by_caller},
      {"--arch", Role::arch_order, Given::by_caller},
      {"CUDA_ARCHITECTURES", Role::arch_order, Given::by_caller},
      {"ARCHITECTURES", Role::arch_order, Given::by_caller},
      {"CUDAOP_ARCHITECTURES", Role::arch_order, Given::in_both},
      {"CMAKE_CUDA_ARCHITECTURES", Role::arch_order, Given::in_cmake},
      {"CUDAARCHS", Role::arch_hint, Given::in_environment},
      {"TORCH_CUDA_ARCH_LIST", Role::arch_hint, Given::in_both},
      {"--cudart", Role::cudart_order, Given::by_caller},
      {"CUDART", Role::cudart_order, Given::by_caller},
      {"CUDAOP_CUDART", Role::cudart_order, Given::in_both},
      {"CUDA_RUNTIME_LIBRARY", Role::cudart_order, Given::by_caller},
      {"--python", Role::python, Given::by_caller},
      {"CUDAOP_PYTHON", Role::python, Given::in_both},
      {"Python_EXECUTABLE", Role::python, Given::in_cmake},
      {"Python3_EXECUTABLE", Role::python, Given::in_cmake},
      {"PYTHON_EXECUTABLE", Role::python, Given::in_cmake},
      {"--target", Role::target, Given::by_caller},
      {"CUDAOP_TARGET", Role::target, Given::in_both},
      {"CMAKE_SYSTEM_PROCESSOR", Role::target, Given::in_cmake},
      {"CUDAOP_DISABLE_CUDA", Role::cuda_off, Given::in_both},
      {"DISABLE_CUDA", Role::cuda_off, Given::in_both},
      {"NVCC_PREPEND_FLAGS", Role::nvcc_prepend, Given::in_environment},
      {"NVCC_APPEND_FLAGS", Role::nvcc_append, Given::in_environment},
      {"CUDAOP_PINNED", Role::pinned, Given::in_both},
      {"CUDAOP_BUNDLE", Role::other, Given::in_environment},
      {"CUDAOP_RECORD_BUNDLE", Role::other, Given::in_environment},
      {"CUDAOP_CACHE_LAYERS", Role::other, Given::in_environment},
      {"CUDAOP_NO_PCH", Role::other, Given::in_environment},
      {"CUDAOP_NO_SHORTCUT", Role::other, Given::in_environment},
      {"CUDAOP_NO_SPLIT", Role::other, Given::in_environment},
      {"CUDAOP_TRIM", Role::other, Given::in_environment},
      {"CUDAOP_TRACE", Role::other, Given::in_environment},
      {"CUDAOP_FAST_COMPILE", Role::other, Given::in_environment},
      {"CUDAOP_WITHIN_JOB", Role::other, Given::in_environment},
      {"CUDAOP_CACHE_DIR", Role::other, Given::in_environment},
      {"CUDAOP_CACHE_DAYS", Role::other, Given::in_environment},
      {"CUDAOP_CACHE_SHARED", Role::other, Given::in_environment},
      {"CUDAOP_CACHE_SIZE", Role::other, Given::in_environment},
      {"CUDAOP_EXECUTABLE", Role::other, Given::in_environment},
      {"CUDAOP_LAUNCHER", Role::other, Given::in_environment},
      {"CUDAOP_CONDA_MIRROR", Role::other, Given::in_environment},
      {"CUDAOP_LOCK_TIMEOUT", Role::other, Given::in_environment},
      {"CUDAOP_NO_CACHE", Role::other, Given::in_environment},
      {"CUDAOP_NO_COMPILE", Role::other, Given::in_environment},
      {"CUDAOP_NO_LOCKS", Role::other, Given::in_environment},
      {"CUDAOP_PROBE_TIMEOUT", Role::other, Given::in_environment},
      {"CUDAOP_SYSTEM_ROOT", Role::other, Given::in_environment},
      {"CUDAOP_VERBOSE", Role::other, Given::in_environment},
      {"CUDAOP_VIEW", Role::other, Given::in_environment},
      {"CUDAOP_VIEW_JOURNAL", Role::other, Given::in_environment},
      {"CUDAOP_VIEW_FOR_OTHERS", Role::other, Given::in_environment},
      {"CUDAOP_VIEW_TARGETS", Role::other, Given::in_environment},
      {"CUDAOP_WHEELHOUSE", Role::other, Given::in_environment},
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
    const auto value = known.in_environment() ? environment.get(known.name) : std::nullopt;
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
