#include "model/settings.hpp"

#include "base/error.hpp"

namespace cudaop::core {

const std::vector<KnownSetting>& known_settings() {
  static const std::vector<KnownSetting> settings = {
      {"--cuda-root", Role::root_order, Given::by_caller},
      {"CUDAOP_CUDA_ROOT", Role::root_order, Given::in_both,
       "The toolkit's directory, or a list of directories with one component each"},
      {"CUDAToolkit_ROOT", Role::root_order, Given::in_both},
      {"CUDATOOLKIT_ROOT", Role::root_order, Given::in_both},
      {"CUDAToolkit_BIN_DIR", Role::root_hint, Given::in_cmake, "What FindCUDAToolkit has found"},
      {"CUDA_HOME", Role::root_hint, Given::in_both},
      {"CUDA_PATH", Role::root_hint, Given::in_both},
      {"CUDA_ROOT", Role::root_hint, Given::in_both},
      {"--nvcc", Role::nvcc_order, Given::by_caller},
      {"CUDAOP_NVCC", Role::nvcc_order, Given::in_both, "The path of nvcc, with no options"},
      {"CMAKE_CUDA_COMPILER", Role::nvcc_order, Given::in_cmake,
       "An enabled CUDA language sets it"},
      {"CUDACXX", Role::nvcc_order, Given::in_environment},
      {"PYTORCH_NVCC", Role::nvcc_order, Given::by_caller, "Only cudaop.torch reads this variable"},
      {"--glibc", Role::compiler_order, Given::by_caller},
      {"--host-compiler", Role::compiler_order, Given::by_caller},
      {"CUDAOP_HOST_COMPILER", Role::compiler_order, Given::in_both,
       "The C++ compiler that nvcc uses, as g++-13"},
      {"CMAKE_CUDA_HOST_COMPILER", Role::compiler_order, Given::in_cmake},
      {"CUDAHOSTCXX", Role::compiler_order, Given::in_environment},
      {"--project-compiler", Role::compiler_hint, Given::by_caller},
      {"CMAKE_CXX_COMPILER", Role::compiler_hint, Given::in_cmake},
      {"CXX", Role::compiler_hint, Given::in_environment},
      {"NVCC_CCBIN", Role::compiler_hint, Given::in_environment},
      {"CC", Role::nvcc_host_hint, Given::by_caller, "Only cudaop.torch reads this variable"},
      {"--arch", Role::arch_order, Given::by_caller},
      {"CUDA_ARCHITECTURES", Role::arch_order, Given::by_caller, "A target's property in CMake"},
      {"ARCHITECTURES", Role::arch_order, Given::by_caller, "A keyword of add_cuda_op()"},
      {"CUDAOP_ARCHITECTURES", Role::arch_order, Given::in_both,
       "The GPUs to build for, as 8.0;9.0+PTX"},
      {"CMAKE_CUDA_ARCHITECTURES", Role::arch_order, Given::in_cmake},
      {"CUDAARCHS", Role::arch_hint, Given::in_environment},
      {"TORCH_CUDA_ARCH_LIST", Role::arch_hint, Given::in_both, "It comes first for torch ops"},
      {"--cudart", Role::cudart_order, Given::by_caller},
      {"CUDART", Role::cudart_order, Given::by_caller, "A keyword of add_cuda_op()"},
      {"CUDAOP_CUDART", Role::cudart_order, Given::in_both, "auto, static or shared"},
      {"CUDA_RUNTIME_LIBRARY", Role::cudart_order, Given::by_caller,
       "A target's property in CMake"},
      {"--python", Role::python, Given::by_caller},
      {"CUDAOP_PYTHON", Role::python, Given::in_both,
       "Without one: the environment that CudaOp is in, the active one, then PATH"},
      {"Python_EXECUTABLE", Role::python, Given::in_cmake},
      {"Python3_EXECUTABLE", Role::python, Given::in_cmake},
      {"PYTHON_EXECUTABLE", Role::python, Given::in_cmake},
      {"--target", Role::target, Given::by_caller},
      {"CUDAOP_TARGET", Role::target, Given::in_both,
       "For a cross build. The default is that of the project's compiler"},
      {"CMAKE_SYSTEM_PROCESSOR", Role::target, Given::in_cmake},
      {"CUDAOP_DISABLE_CUDA", Role::cuda_off, Given::in_both,
       "Build optional ops with the host compiler alone"},
      {"DISABLE_CUDA", Role::cuda_off, Given::in_both},
      {"NVCC_PREPEND_FLAGS", Role::nvcc_prepend, Given::in_environment,
       "Options before nvcc's others. A -ccbin here is a preference"},
      {"NVCC_APPEND_FLAGS", Role::nvcc_append, Given::in_environment,
       "Options after nvcc's others. A -ccbin here is a requirement"},
      {"CUDAOP_PINNED", Role::pinned, Given::in_both,
       "Fixed locations of libraries, as driver=/run/opengl-driver/lib"},
      {"MAX_JOBS", Role::other, Given::in_environment,
       "The most compilers and linkers that run at once. The default is the number of cores"},
      {"CUDAOP_BUNDLE", Role::other, Given::in_environment, "Load ops from this bundle"},
      {"CUDAOP_RECORD_BUNDLE", Role::other, Given::in_environment,
       "Add each op that is loaded to this bundle, as under cudaop bundle"},
      {"CUDAOP_CACHE_LAYERS", Role::other, Given::in_environment,
       "Read-only caches to look into after your own, separated by colons"},
      {"CUDAOP_NO_PCH", Role::other, Given::in_environment,
       "Do not precompile headers under NVRTC"},
      {"CUDAOP_NO_SHORTCUT", Role::other, Given::in_environment,
       "Send every call through torch's dispatcher, so that its profiler sees it"},
      {"CUDAOP_NO_SPLIT", Role::other, Given::in_environment,
       "Run plain nvcc, and not its passes side by side"},
      {"CUDAOP_TRIM", Role::other, Given::in_environment,
       "0 compiles torch's headers whole. CMake and Meson do not compile again for that"},
      {"CUDAOP_TRACE", Role::other, Given::in_environment,
       "Add each job to this timeline. For CMake and Meson, give the whole path"},
      {"CUDAOP_FAST_COMPILE", Role::other, Given::in_environment,
       "1 or split adds --split-compile (CUDA 12.1). min, mid and max also add --Ofast-compile "
       "(CUDA 12.9), which makes kernels slower"},
      {"CUDAOP_WITHIN_JOB", Role::other, Given::in_environment,
       "CudaOp sets it for its compilers, so that a CudaOp which they start does not wait for "
       "them"},
      {"CUDAOP_CACHE_DIR", Role::other, Given::in_environment,
       "The cache. The default is cudaop in XDG_CACHE_HOME or ~/.cache"},
      {"CUDAOP_CACHE_DAYS", Role::other, Given::in_environment,
       "Days after which an unused entry goes. The default is 60"},
      {"CUDAOP_CACHE_SHARED", Role::other, Given::in_environment,
       "Use a cache that other users own or can write to. Their code then runs as you"},
      {"CUDAOP_CACHE_SIZE", Role::other, Given::in_environment,
       "The limit of the cache. The default is 10G"},
      {"CUDAOP_EXECUTABLE", Role::other, Given::in_environment,
       "The cudaop program that CMake, Meson and the loaders run"},
      {"CUDAOP_LAUNCHER", Role::other, Given::in_environment,
       "A program such as ccache, through which compilers run when CudaOp's cache misses"},
      {"CUDAOP_CONDA_MIRROR", Role::other, Given::in_environment,
       "A mirror of conda-forge for downloads. CONDA_CHANNEL_ALIAS counts too"},
      {"CUDAOP_LOCK_TIMEOUT", Role::other, Given::in_environment,
       "Seconds to wait for another builder before building too. The default is 1800"},
      {"CUDAOP_NO_CACHE", Role::other, Given::in_environment,
       "Build ahead of time without the cache, and remember nothing of the machine"},
      {"CUDAOP_NO_COMPILE", Role::other, Given::in_environment,
       "In a JIT build, fail if the op is not in the cache"},
      {"CUDAOP_NO_LOCKS", Role::other, Given::in_environment, "Never wait for another builder"},
      {"CUDAOP_PROBE_TIMEOUT", Role::other, Given::in_environment,
       "Seconds that a tool has to answer, by default 15. The driver gets twice that, and a trial "
       "compile eight times"},
      {"CUDAOP_SYSTEM_ROOT", Role::other, Given::in_environment,
       "A directory that stands for / when the usual places and the driver are searched"},
      {"CUDAOP_VERBOSE", Role::other, Given::in_environment, "Print each command, and why it runs"},
      {"CUDAOP_VIEW", Role::other, Given::in_environment, "cudaop run sets it for its compilers"},
      {"CUDAOP_VIEW_JOURNAL", Role::other, Given::in_environment,
       "cudaop run sets it for its compilers"},
      {"CUDAOP_VIEW_FOR_OTHERS", Role::other, Given::in_environment,
       "cudaop run sets it for its compilers"},
      {"CUDAOP_VIEW_TARGETS", Role::other, Given::in_environment,
       "cudaop run sets it for its compilers"},
      {"CUDAOP_WHEELHOUSE", Role::other, Given::in_environment,
       "A wheelhouse for every cudaop install"},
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
