#pragma once

#include "front/install/wheel_facts.hpp"
#include "toolchain/resolve.hpp"

// Judging packages that are built already.

namespace cudaop::core {

/// For the GPUs that are named, or else for the visible ones.
class PackageJudge {
 public:
  PackageJudge(const ToolchainOptions& options, const Context& context);

  /// Why the package with these libraries does not fit; empty if it does.
  std::string misfit(const std::string& name, const Paths& libraries, PackageState state) const;

  struct Verdict {
    std::string name;
    std::string version;
    std::string misfit;
    /// The arguments of `cudaop install` that build it again.
    Strings rebuild;
  };
  /// For each installed package that holds device code or links torch.
  std::vector<Verdict> installed() const;

  /// For a wheelhouse, of a published wheel with these libraries.
  Json facts(const Paths& libraries) const;
  std::vector<RankedWheel> rank(const std::vector<Json>& facts) const;

  const Surroundings& surroundings() const { return here_; }

 private:
  const Context& context_;
  Machine machine_;
  Targets ordered_;
  Surroundings here_;
};

}  // namespace cudaop::core
