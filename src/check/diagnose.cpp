#include "check/diagnose.hpp"

#include <csignal>

namespace cudaop::core {
namespace {

struct KnownFailure {
  /// All of these stand in the output.
  Strings signs;
  const char* cause;
};

constexpr const char* out_of_memory =
    "the compiler was killed, most likely for want of memory; lower MAX_JOBS";
constexpr const char* template_stub =
    "from CUDA 13, a template kernel must be defined in the file that launches it; move it there, "
    "or add the CUDA option -static-global-template-stub=false";
constexpr const char* not_separable =
    "device code in one file uses another's; build the op with SEPARABLE (--separable)";
constexpr const char* newer_gpu =
    "the code uses a feature that one of the architectures lacks; raise them, give this file its "
    "own, or test __CUDA_ARCH__";
constexpr const char* math_headers =
    "the toolkit lacks the headers of cuBLAS, cuSPARSE or cuSOLVER; install them (conda: "
    "cuda-libraries-dev)";

/// The more specific first. Symbols and file names are the same in every language.
const std::vector<KnownFailure>& known_failures() {
  static const std::vector<KnownFailure> failures = {
      {{"Killed"}, out_of_memory},
      {{"died due to signal 9"}, out_of_memory},
      {{"No space left on device"},
       "the disk is full; free some space, or set CUDAOP_CACHE_DIR to another disk"},
      {{"File size limit exceeded"}, "a file grew past the size that ulimit -f allows"},
      {{"unsupported GNU version"},
       "this nvcc refuses that g++; remove your -ccbin to let CudaOp choose"},
      {{"unsupported clang version"},
       "this nvcc refuses that clang++; remove your -ccbin to let CudaOp choose"},
      {{"Unsupported .version"},
       "nvvm and ptxas are of different CUDA versions; run `cudaop doctor`"},
      {{"Unsupported gpu architecture"},
       "this nvcc lacks an architecture in your own -gencode or -arch; name them with "
       "ARCHITECTURES (--arch), which adapts"},
      {{"not supported on .target"}, newer_gpu},
      {{"requires .target"}, newer_gpu},
      {{"Unresolved extern function"}, not_separable},
      {{"__cudaRegisterLinkedBinary"}, not_separable},
      {{"requires separate compilation mode"}, not_separable},
      {{"hidden symbol `_Z"}, template_stub},
      {{"undefined hidden symbol"}, template_stub},
      {{"Python.h: No such file"},
       "Python's headers are missing (apt install python3-dev), or the op is not marked as a torch "
       "op or a Python module"},
      {{"cublas_v2.h: No such file"}, math_headers},
      {{"cusparse.h: No such file"}, math_headers},
      {{"cusolverDn.h: No such file"}, math_headers},
      {{"nv/target: No such file"},
       "the toolkit lacks CCCL (pip: nvidia-cuda-cccl, conda: cuda-cccl)"},
      {{"cuda_runtime", ".h: No such file"},
       "this op is built without CUDA; guard the include with CUDAOP_WITH_CUDA, or give the op a "
       "CUDA source"},
      {{"fatal error: torch/"},
       "the op is not marked as a torch op (FRAMEWORK torch, --framework torch), or this torch has "
       "no such header"},
      {{"fatal error: xla/ffi/"},
       "the op is not marked as a JAX op (FRAMEWORK jax, --framework jax)"},
      {{"no operator", "__half"},
       "torch ops are compiled with the half operators off; add the CUDA options "
       "-U__CUDA_NO_HALF_OPERATORS__ and -U__CUDA_NO_HALF_CONVERSIONS__"},
      {{"recompile with -fPIC"},
       "a static library is not position-independent; build it with POSITION_INDEPENDENT_CODE or "
       "-fPIC"},
      {{"undefined reference to `cublas"},
       "a library was forgotten: link CudaOp::cublas (-l cublas)"},
      {{"undefined reference to `cufft"}, "a library was forgotten: link CudaOp::cufft (-l cufft)"},
      {{"undefined reference to `nvrtc"}, "a library was forgotten: link CudaOp::nvrtc (-l nvrtc)"},
      {{"undefined reference to `pybind11::detail::type_caster<at::Tensor"},
       "the sources make a Python module; mark the op as one (PYTHON_MODULE, --python-module)"},
      {{"undefined reference to `c10::", "basic_string"},
       "a source or library uses another C++ string ABI than torch; do not set "
       "_GLIBCXX_USE_CXX11_ABI yourself"},
      {{"undefined reference"},
       "a source or a library was forgotten; the driver's cu* functions need CudaOp::driver (-l "
       "cuda)"},
  };
  return failures;
}

}  // namespace

std::optional<std::string> diagnose(const Outcome& outcome) {
  if ((outcome.end == Outcome::End::signalled && outcome.code == SIGKILL) ||
      outcome.code == 128 + SIGKILL)
    return out_of_memory;
  const std::string output = outcome.err + outcome.out;
  for (const auto& failure : known_failures()) {
    if (std::all_of(failure.signs.begin(), failure.signs.end(),
                    [&](const auto& sign) { return contains(output, sign); })) {
      return failure.cause;
    }
  }
  return std::nullopt;
}

}  // namespace cudaop::core
