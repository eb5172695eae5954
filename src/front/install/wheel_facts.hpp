#pragma once

#include "base/json.hpp"
#include "check/extensions.hpp"
#include "model/toolchain.hpp"

// What a wheelhouse records of each wheel, and which of them fits a machine.
// docs/reference/formats.md describes the record.

namespace cudaop::core {

struct WheelToDescribe {
  std::vector<Extension> extensions;
  /// Null for a wheel that somebody else has built.
  const Toolchain* toolchain = nullptr;
  /// Whether the package has CUDA sources, even if they were left out.
  bool uses_cuda = false;
  /// Whether it has cubins or the like as files of their own, which are taken to be for its
  /// targets.
  bool has_loose_kernels = false;
  /// That of the system that it was built for.
  Version glibc = {};
  Strings system_libraries = {};
};

Json facts_of_wheel(const WheelToDescribe& wheel, const Surroundings& here);

struct RankedWheel {
  /// In the list that was given.
  std::size_t place = 0;
  /// Why it cannot serve here; empty if its facts do not speak against it.
  std::string objection;
};

/// The best first, by the rules for a packaged op's variants. Python's tags are not judged here.
/// What is `ordered` beyond plain machine code, as 9.0a or PTX, must have been ordered for the
/// wheel too.
std::vector<RankedWheel> rank_wheels(const std::vector<Json>& facts, Machine machine,
                                     const Surroundings& here, const Targets& ordered);

}  // namespace cudaop::core
