#pragma once

#include "base/context.hpp"
#include "model/toolchain.hpp"

namespace cudaop::core {

struct SelfTestStage {
  std::string name;
  enum class Result { passed, skipped, failed } result = Result::passed;
  /// Why it was skipped, or how it failed.
  std::string detail = {};
};

/// Compiles and links a small op outside the cache, loads it, and runs its kernel if there is a
/// GPU. The list ends with the first stage that does not pass.
std::vector<SelfTestStage> self_test(const Toolchain& toolchain, const Machine& machine,
                                     const Context& context);

}  // namespace cudaop::core
