#include "check/diagnose.hpp"

#include "arch/arch.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/log.hpp"
#include "run/jobs.hpp"
#include "select/components.hpp"

namespace cudaop::core {
namespace {

struct KnownFailure {
  /// All of these stand in one line of the tool's own.
  Strings signs;
  const char* cause;
  /// None if either tool may say it.
  std::optional<Stage> stage = {};
};

constexpr const char* out_of_memory =
    "the compiler was killed, most likely for want of memory; give it more, or split the file";
constexpr const char* template_stub =
    "from CUDA 13, a template kernel must be defined in the file that launches it; move it there, "
    "or add the CUDA option -static-global-template-stub=false";
constexpr const char* not_separable =
    "device code in one file uses another's; build the op with SEPARABLE (--separable)";
constexpr const char* newer_gpu =
    "the code uses a feature that one of the architectures lacks; raise them, give this file its "
    "own, or test __CUDA_ARCH__";
constexpr const char* other_processor =
    "a library or object is for another processor; a cross build needs the target's own libraries, "
    "the framework's too, and its C++ compiler";
constexpr const char* math_headers =
    "the toolkit lacks the headers of cuBLAS, cuSPARSE or cuSOLVER; install them (conda: "
    "cuda-libraries-dev)";

/// What is wrong with the machine, whoever wrote the build.
std::vector<KnownFailure> machine_failures_and(const std::vector<KnownFailure>& more) {
  std::vector<KnownFailure> failures = {
      {{"No space left on device"},
       "the disk is full; free some space, or set CUDAOP_CACHE_DIR to another disk"},
      {{"File size limit exceeded"}, "a file grew past the size that ulimit -f allows"},
      {{"Unsupported .version"},
       "nvvm and ptxas are of different CUDA versions; run `cudaop doctor`"},
  };
  append(failures, more);
  return failures;
}

const std::vector<KnownFailure>& installers_failures() {
  constexpr const char* older_gpu =
      "the package needs newer GPUs than some that it is built for\nfix: name yours with --arch";
  constexpr const char* submodules =
      "the package's submodules are missing\nfix: git submodule update --init --recursive";
  constexpr const char* older_cuda =
      "the package was written for CUDA 12\nfix: export "
      "NVCC_APPEND_FLAGS=-static-global-template-stub=false";
  static const std::vector<KnownFailure> failures = machine_failures_and({
      {{"not supported on .target"}, older_gpu},
      {{"requires .target"}, older_gpu},
      {{"hidden symbol `_Z"}, older_cuda, Stage::link},
      {{"undefined hidden symbol"}, older_cuda, Stage::link},
      {{"Python.h: No such file"}, "Python's headers are missing\nfix: cudaop fetch"},
      {{"fatal error: THC/"},
       "the package uses THC's headers, and the newest torch that has them is 1.10\nfix: look for "
       "a newer release of the package, or use that torch"},
      {{"error", "AT_CHECK"},
       "the package uses AT_CHECK, and the newest torch that has it is 1.4\nfix: look for a newer "
       "release of the package, or write TORCH_CHECK in its place"},
      {{"error", "float lerp(float, float, float)"},
       "the package's lerp clashes with that of C++20, and the newest torch that needs no C++20 is "
       "2.13\nfix: use that torch, or rename the package's lerp"},
      {{"fatal error: cutlass/"}, submodules},
      {{"fatal error: glm/"}, submodules},
  });
  return failures;
}

/// The more specific first. Symbols and file names are the same in every language.
const std::vector<KnownFailure>& known_failures() {
  static const std::vector<KnownFailure> failures = machine_failures_and({
      {{"unsupported GNU version"},
       "this nvcc refuses that g++; remove your -ccbin to let CudaOp choose"},
      {{"unsupported clang version"},
       "this nvcc refuses that clang++; remove your -ccbin to let CudaOp choose"},
      {{"Unsupported gpu architecture"},
       "this nvcc lacks an architecture in your own -gencode or -arch; name them with "
       "ARCHITECTURES (--arch), which adapts"},
      {{"not supported on .target"}, newer_gpu},
      {{"requires .target"}, newer_gpu},
      {{"Unresolved extern function"}, not_separable},
      {{"__cudaRegisterLinkedBinary"}, not_separable, Stage::link},
      {{"requires separate compilation mode"}, not_separable},
      {{"hidden symbol `_Z"}, template_stub, Stage::link},
      {{"undefined hidden symbol"}, template_stub, Stage::link},
      {{"Python.h: No such file"},
       "Python's headers are missing (cudaop fetch), or the op is not marked as a torch op or a "
       "Python module"},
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
      {{"fatbinData", "already defined"},
       "the host code of two CUDA sources cannot be optimised together; take -flto out of the CUDA "
       "options",
       Stage::link},
      {{"recompile with -fPIC"},
       "a static library is not position-independent; build it with POSITION_INDEPENDENT_CODE or "
       "-fPIC",
       Stage::link},
      {{"skipping incompatible"}, other_processor, Stage::link},
      {{"file in wrong format"}, other_processor, Stage::link},
      {{"undefined reference to `cublas"},
       "a library was forgotten: link CudaOp::cublas (-l cublas)",
       Stage::link},
      {{"undefined reference to `cufft"},
       "a library was forgotten: link CudaOp::cufft (-l cufft)",
       Stage::link},
      {{"undefined reference to `nvrtc"},
       "a library was forgotten: link CudaOp::nvrtc (-l nvrtc)",
       Stage::link},
      {{"undefined reference to `pybind11::detail::type_caster<at::Tensor"},
       "the sources make a Python module; mark the op as one (PYTHON_MODULE, --python-module)",
       Stage::link},
      {{"undefined reference to `c10::", "basic_string"},
       "a source or library uses another C++ string ABI than torch; do not set "
       "_GLIBCXX_USE_CXX11_ABI yourself",
       Stage::link},
      {{"undefined reference"},
       "a source or a library was forgotten; the driver's cu* functions need CudaOp::driver (-l "
       "cuda)",
       Stage::link},
  });
  return failures;
}

/// The "^~~~" under a quoted line of source, with gcc's margin or without.
bool is_pointer_line(std::string_view line) {
  return contains(line, "^") && line.find_first_not_of(" \t|^~") == std::string_view::npos;
}

bool is_in_gccs_margin(std::string_view line) {
  const auto bar = line.find_first_not_of(" +0123456789");
  return bar != 0 && bar != std::string_view::npos && line[bar] == '|';
}

/// Messages whose text the source dictates, and those that are no failure.
bool is_users_or_harmless(std::string_view line) {
  if (contains(line, "host_config.h")) return false;  // nvcc's verdict on a compiler is an #error.
  static const Strings signs = {"#error",        "#warning",  "#pragma", "static assertion",
                                "static_assert", ": warning", ": note",  ": remark"};
  return std::ranges::any_of(signs, [&](const std::string& sign) { return contains(line, sign); });
}

/// What the tools said themselves, without the source that they quote. nvcc's front end goes on in
/// indented lines, which are joined to the first.
Strings own_lines(const std::string& output) {
  Strings own;
  const auto lines = pieces(output, "\r\n");
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const bool quoted =
        i + 1 < lines.size() && is_pointer_line(lines[i + 1]) && !is_in_gccs_margin(lines[i + 1]);
    if (quoted || is_pointer_line(lines[i]) || is_in_gccs_margin(lines[i])) continue;
    if (starts_with(lines[i], " ") && !own.empty()) {
      own.back() += lines[i];
    } else {
      own.emplace_back(lines[i]);
    }
  }
  std::erase_if(own, is_users_or_harmless);
  return own;
}

}  // namespace

std::optional<std::string> diagnose(const Outcome& outcome, Stage stage, Audience audience,
                                    const Toolkit* toolkit) {
  const Strings lines = own_lines(outcome.err + outcome.out);
  if (was_killed(outcome)) return out_of_memory;
  if (lacked_processes(outcome)) return "the limit of processes is too low; raise it (ulimit -u)";
  if (auto cause = blame_utf16(outcome.err)) return cause;
  if (toolkit != nullptr) {
    if (const auto missing = missing_component(join(lines, "\n"), *toolkit))
      return "the toolkit lacks " + missing->file + "\nfix: " + missing->fix;
  }
  if (auto cause = blame_plain_target(join(lines, "\n"))) return cause;
  for (const auto& failure :
       audience == Audience::author ? known_failures() : installers_failures()) {
    const auto shows_it = [&](const std::string& line) {
      return std::ranges::all_of(failure.signs,
                                 [&](const auto& sign) { return contains(line, sign); });
    };
    if (failure.stage.value_or(stage) == stage && std::ranges::any_of(lines, shows_it))
      return failure.cause;
  }
  return std::nullopt;
}

void throw_if_failed(const Outcome& outcome, Stage stage, const Path& program,
                     const std::string& label, const Toolkit* toolkit) {
  if (outcome.ok()) return;
  Log::relay(outcome.out + outcome.err);
  const auto cause = diagnose(outcome, stage, Audience::author, toolkit);
  throw Error(Failure::compile, "cannot build " + label + ": " + name_of(program) + " " +
                                    outcome.ending() + (cause ? "\ncause: " + *cause : ""));
}

}  // namespace cudaop::core
