#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace cudaop::core {

/// A GPU architecture, or with no suffix a compute capability: 90 is 9.0.
struct Arch {
  int number = 0;
  /// 'a' for exactly this GPU, 'f' for its family, else 0.
  char suffix = 0;

  int major() const { return number / 10; }
};

inline bool operator==(Arch a, Arch b) { return a.number == b.number && a.suffix == b.suffix; }
inline bool operator!=(Arch a, Arch b) { return !(a == b); }
inline bool operator<(Arch a, Arch b) {
  return std::tie(a.number, a.suffix) < std::tie(b.number, b.suffix);
}

enum class Code { machine, ptx };

/// One piece of device code that a library holds.
struct Target {
  Arch arch;
  Code code = Code::machine;
};
using Targets = std::vector<Target>;

inline bool operator==(Target a, Target b) { return a.arch == b.arch && a.code == b.code; }
inline bool operator<(Target a, Target b) {
  return std::tie(a.arch, a.code) < std::tie(b.arch, b.code);
}

/// "90a", "9.0a" or "9".
std::optional<Arch> parse_arch(std::string_view text);

/// The value of a --device option. Throws if it is no compute capability.
Arch parse_device(const std::string& text);

/// Sorted, and each once.
std::vector<Arch> architectures_of(const Targets& targets);

inline bool has_bf16_and_tf32(Arch gpu) { return gpu.major() >= 8; }

/// "9.0a"
std::string dotted(Arch arch);
/// "90a"
std::string compact(Arch arch);
/// CMake's spelling: "90-real", "90-virtual".
std::vector<std::string> cmake_names(const Targets& targets);
/// The same, but "90" for both together.
std::vector<std::string> short_cmake_names(const Targets& targets);
/// For people: "8.0 9.0+PTX", or "9.0(PTX only)".
std::string describe(const Targets& targets);
/// nvcc's spelling: "-gencode=arch=compute_90,code=sm_90".
std::vector<std::string> gencode_options(const Targets& targets);

/// The cause of ptxas's messages, if the code needs a target with the suffix `a` and has one
/// without.
std::optional<std::string> blame_plain_target(std::string_view messages);

/// Tegra's machine code runs only on its own GPU, and that GPU runs no other.
bool is_tegra(Arch arch);
/// The other name of an architecture that CUDA 13.0 renamed (10.1 and 11.0).
std::optional<Arch> other_name(Arch arch);
/// Whether a GPU of this compute capability can run the target, given a driver that is new enough.
bool runs_on(Target target, Arch gpu);
bool any_runs_on(const Targets& targets, Arch gpu, Code code);

/// What a file that supports only `supported` is built for, in an op whose targets are `wanted`:
/// for each of those, the newest supported architecture that runs on the same GPU. A supported PTX
/// target stands for all later architectures.
Targets supported_targets(const Targets& wanted, const Targets& supported);

}  // namespace cudaop::core
