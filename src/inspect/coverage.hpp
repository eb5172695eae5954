#pragma once

#include "inspect/fatbin.hpp"

namespace cudaop::core {

/// Whether a library's device code runs on one GPU.
struct Coverage {
  /// The better first. `partly` means that some of its fatbins run and others do not.
  enum class Kind { machine_code, ptx, partly, none } kind = Kind::machine_code;
  /// To follow "it runs" or "it does not run".
  std::string reason;

  bool runs() const { return kind <= Kind::ptx; }
};

/// A driver of unknown version counts as new enough.
Coverage coverage_of(const FatbinGroups& groups, Arch gpu, const Version& driver);

}  // namespace cudaop::core
