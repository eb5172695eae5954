#pragma once

#include "arch/arch.hpp"
#include "base/text.hpp"

namespace cudaop::core {

/// An architecture list as the user wrote it, before any toolkit had its say.
struct ArchList {
  Targets targets;
  /// Targets that only a generation's name ("Blackwell") brought in.
  Targets named;
  bool native = false;
  bool all = false;
  bool all_major = false;
  bool common = false;
  /// The entries that mean nothing, as typed.
  Strings unusable;

  bool empty() const {
    return targets.empty() && named.empty() && !native && !all && !all_major && !common;
  }
};

/// What "90" means: machine code and PTX to CMake, machine code alone to PyTorch.
enum class Dialect { cmake, torch };

/// Reads CMake's, PyTorch's, Meson's and nvcc's spellings, in any mix.
ArchList parse_arch_list(std::string_view text, Dialect dialect = Dialect::cmake);

/// Whether two lists ask for the same, however they are spelled.
bool same_request(const ArchList& a, const ArchList& b);

}  // namespace cudaop::core
