#pragma once

#include <string>
#include <vector>

#include "base/environment.hpp"

namespace cudaop::core {

/// A value with the name under which the user gave it, so that messages can say where it is from.
struct Setting {
  std::string name;
  std::string value;

  /// "CUDA_HOME=/opt/cuda", "--arch 90"
  std::string said() const { return name + (name[0] == '-' ? " " : "=") + value; }
};
using Settings = std::vector<Setting>;

enum class Role {
  root_order,
  root_hint,
  nvcc_order,
  compiler_order,
  compiler_hint,
  /// For nvcc alone.
  nvcc_host_hint,
  arch_order,
  arch_hint,
  cudart_order,
  python,
  target,
  cuda_off,
  nvcc_prepend,
  nvcc_append,
  pinned,
  /// Read where it is needed, and no concern of selection.
  other,
};

/// Whether a setting is an option or keyword, a variable of the environment, or one of CMake.
enum class Given { by_caller, in_environment, in_cmake, in_both };

struct KnownSetting {
  const char* name;
  Role role;
  Given given;
  /// For the manual. Empty where the role says all.
  const char* meaning = "";

  bool in_environment() const { return given == Given::in_environment || given == Given::in_both; }
  bool in_cmake() const { return given == Given::in_cmake || given == Given::in_both; }
};

/// Every setting, the stronger first within each role.
const std::vector<KnownSetting>& known_settings();

/// The settings in `given` and in the environment that have this role, the stronger first.
Settings settings_for(Role role, const Settings& given, const Environment& environment);

/// CUDAOP_PINNED, else what it was when the tool was built, with colons between the entries.
std::string pinned_locations(const Settings& given, const Environment& environment);

/// A warning for each CUDAOP_ variable that means nothing, with the name probably meant.
Strings misspelt_variables(const Environment& environment);

}  // namespace cudaop::core
