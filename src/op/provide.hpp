#pragma once

#include "inspect/kernel_ops.hpp"
#include "op/build_op.hpp"
#include "package/variants.hpp"
#include "run/nvrtc_compile.hpp"
#include "toolchain/resolve.hpp"

// The ways from a recipe to something that can be loaded.

namespace cudaop::core {

struct ProvidedOp {
  Selection selection;
  BuiltOp op;
};

/// The whole way from a recipe to a library in the cache: selects a toolchain, says what the user
/// should know of it, builds, and checks an op that is to run here.
ProvidedOp provide_op(const Recipe& recipe, const Request& request, const Engine& engine,
                      Dependencies dependencies);

constexpr const char* bundle_variable = "CUDAOP_BUNDLE";
constexpr const char* record_variable = "CUDAOP_RECORD_BUNDLE";

struct LoadableOp {
  Path library;
  bool built = false;
  bool with_cuda = false;
};

/// An op that is to run on this machine: from the bundle that the environment names, else from the
/// cache or a build. Adds it to a bundle that is being recorded.
LoadableOp provide_here(const Recipe& recipe, const Request& request, const Engine& engine);

/// Tells the variants of an op apart. It covers what was asked for, but not what the sources hold,
/// so an edit leaves it the same. Sources that were given as text lie in `inline_folder`, whose
/// name changes with that text.
std::string options_hash(Recipe recipe, const Request& request, const Path& inline_folder,
                         const std::string& compiler);

struct PackagedOp {
  Path library;
  Recipe recipe;
  /// None if the library is a build of the shipped recipe.
  std::optional<Variant> variant;
  bool built = false;
};

/// The variant of a packaged op that fits here best, else a build of its shipped recipe.
PackagedOp provide_packaged(const std::string& name, const Path& folder,
                            const ToolchainOptions& toolchain, const Policy& policy,
                            const Context& context);

/// What the caller knows of its GPU. With both, the driver need not be asked.
struct KernelDevice {
  std::optional<Arch> capability;
  Version driver;
  /// A caller that compiles each CUDAOP_WHEN when it first runs names the one that it needs now, or
  /// 0 for none. With no GPU nothing runs, so then all are compiled, and show their errors.
  std::optional<std::int64_t> instance;
};

struct ProvidedKernel {
  Path image;
  KernelSignature signature;
  /// The compute capability that it was compiled for, if there is a GPU or one was named.
  std::optional<Arch> device;
  /// As "90-real", or "gfx90a".
  std::string architecture;
  Path nvrtc;
  Path driver;
  bool built = false;
  /// Whether only some instances were asked for, so that the image may lack kernels.
  bool is_on_demand = false;
  /// Whether it may have read a file that `inputs_hash` does not cover.
  bool has_hidden_inputs = false;
  /// Of the source and its headers.
  std::string inputs_hash;
};

/// Compiles the kernel that `expression` names in the recipe's one source, with NVRTC and through
/// the cache, for the known GPU or else the first. Without `expression` there is no signature. A
/// request that orders an AMD target gets hiprtc.
ProvidedKernel provide_kernel(const Recipe& recipe, const std::string& expression, Request request,
                              const KernelDevice& known, const Engine& engine);

/// One source of kernel ops, as NVRTC has compiled it.
struct KernelModule {
  Path source;
  ProvidedKernel kernel;
  std::vector<KernelOp> ops;
};

struct KernelOps {
  std::vector<KernelModule> modules;
  /// Those of the ops' names.
  Strings namespaces;
};

/// Whether the op has kernel ops, and nothing that plainly needs nvcc.
bool suits_nvrtc(const Recipe& recipe);

KernelOps provide_kernel_ops(const Recipe& recipe, const Request& request,
                             const KernelDevice& device, const Engine& engine);

}  // namespace cudaop::core
