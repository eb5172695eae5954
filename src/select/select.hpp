#pragma once

#include "base/error.hpp"
#include "model/request.hpp"
#include "model/toolchain.hpp"

namespace cudaop::core {

/// No toolkit or no host compiler fits.
struct Lacking : Error {
  Lacking(const std::string& cause, const std::string& fix, std::string name)
      : Error(Failure::toolchain, cause, fix), download(std::move(name)) {}

  /// The download that would help, unless an order rules it out. May be empty.
  std::string download;
};

/// Applies the policy of docs/concepts/toolchain.md. A pure function: it sees only its arguments.
/// Throws an Error that lists every candidate and a remedy if nothing fits.
Selection select(const Request& request, const Machine& machine);

/// What the user should know about a driver that is there but shows no GPU, if anything.
std::optional<std::string> driver_trouble(const Driver& driver);

}  // namespace cudaop::core
