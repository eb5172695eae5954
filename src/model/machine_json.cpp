#include "model/machine_json.hpp"

// As NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE, but not inline, so that it is compiled once.
#define CUDAOP_STORED_FIELDS(Type, ...)                                                            \
  void to_json(Json& nlohmann_json_j, const Type& nlohmann_json_t) {                               \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))                       \
  }                                                                                                \
  void from_json(const Json& nlohmann_json_j, Type& nlohmann_json_t) { /* NOLINT(*-parentheses) */ \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__))                     \
  }

namespace cudaop::core {

void to_json(Json& out, const Arch& arch) { out = compact(arch); }
void from_json(const Json& in, Arch& arch) {
  arch = parse_arch(in.get<std::string>()).value_or(Arch{});
}

CUDAOP_STORED_FIELDS(Target, arch, code)
CUDAOP_STORED_FIELDS(Nvcc, path, version, architectures, standards, include_dirs, library_dirs)
CUDAOP_STORED_FIELDS(Toolkit, root, layout, version, nvcc, include_dirs, libraries, cross_target,
                     identity)
CUDAOP_STORED_FIELDS(HostCompiler, path, options, family, version, cpu, include_dirs, identity)
CUDAOP_STORED_FIELDS(Gpu, name, uuid, capability, memory, whole_uuid)
CUDAOP_STORED_FIELDS(Driver, state, path, version, failure, gpus)
CUDAOP_STORED_FIELDS(SharedCudart, path, soname, version)
CUDAOP_STORED_FIELDS(Python, executable, include_dir, module_suffix, search_path)
CUDAOP_STORED_FIELDS(Framework, kind, version, root, cuda, cudart, include_dirs, cuda_include_dirs,
                     cuda_libraries, ffi, cxx11_abi, definitions, outer_library_dir, standard,
                     architectures, identity)
CUDAOP_STORED_FIELDS(Trial, passed, output)
CUDAOP_STORED_FIELDS(Cuda, toolkit, targets, shared_cudart, prepend, append)
CUDAOP_STORED_FIELDS(Toolchain, cuda, host, framework, python, own_headers, pinned)

}  // namespace cudaop::core
