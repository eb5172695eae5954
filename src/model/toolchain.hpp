#pragma once

#include <memory>

#include "model/machine.hpp"

namespace cudaop::core {

/// The CUDA half of a toolchain.
struct Cuda {
  /// Always has an nvcc.
  Toolkit toolkit;
  Targets targets;
  /// The shared libcudart to link, or none for the toolkit's static one.
  std::optional<SharedCudart> shared_cudart;
  /// NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS, less any -ccbin.
  Strings prepend;
  Strings append;
  /// Whether an order has named the targets. Only a ConfiguredOp stores it.
  bool targets_are_ordered = false;

  const Nvcc& nvcc() const { return *toolkit.nvcc; }
};

/// What was chosen: all that planning needs.
struct Toolchain {
  /// None for a build by the host compiler alone.
  std::optional<Cuda> cuda;
  HostCompiler host;
  std::optional<Framework> framework;
  std::optional<Python> python;
  Path own_headers = {};
  /// See `Request`.
  std::string pinned = {};
  /// For C++ sources and the link, where that is not `host`. Not stored.
  std::optional<HostCompiler> cxx = {};

  const HostCompiler& cxx_compiler() const { return cxx ? *cxx : host; }
};

/// Null without CUDA.
inline std::shared_ptr<const Toolkit> toolkit_of(const Toolchain& toolchain) {
  return toolchain.cuda ? std::make_shared<Toolkit>(toolchain.cuda->toolkit) : nullptr;
}

struct Rejection {
  enum class Kind { toolkit, compiler };
  Kind kind = Kind::toolkit;
  std::string path;
  /// The setting or the kind of place that led to it.
  std::string origin;
  std::string reason;

  std::string line() const { return path + " (from " + origin + "): " + reason; }
};

/// A toolchain with the reasons for it.
struct Selection {
  Toolchain toolchain;
  /// Why this toolkit, or why none.
  std::string toolkit_reason;
  std::string compiler_reason;
  std::string targets_reason;
  /// No GPU and no setting decided the targets.
  bool portable_targets = false;
  std::string cudart_reason;
  std::vector<Rejection> rejected;
  Strings warnings;
};

}  // namespace cudaop::core
