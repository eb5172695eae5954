#pragma once

#include <optional>

#include "model/recipe.hpp"
#include "model/settings.hpp"

namespace cudaop::core {

enum class CudaNeed {
  required,
  /// May be left out in the cases that the policy lists.
  optional,
  /// The caller only wants to know: any trouble that no order caused means "not available".
  if_found,
  none,
};

/// What is asked of selection. An order is obeyed or is an error; a hint is passed over with a
/// warning when it does not work.
struct Request {
  FrameworkKind framework = FrameworkKind::none;
  bool python_module = false;
  std::optional<Version> stable_abi;
  std::optional<Version> abi3;
  CudaNeed need = CudaNeed::required;
  /// The op is about to be loaded on this machine, not built ahead of time.
  bool run_here = false;
  /// The user's own nvcc options name the architectures.
  bool own_architectures = false;
  /// The libraries that the calling process has loaded.
  Paths loaded;
  /// The calling interpreter's sys.path, which counts instead of a fresh interpreter's.
  Paths python_path;

  Settings root_orders;
  Settings root_hints;
  Settings nvcc_orders;
  Settings compiler_orders;
  Settings compiler_hints;
  /// These name nvcc's host compiler alone, and not that of C++ sources.
  Settings nvcc_host_orders;
  Settings nvcc_host_hints;
  Settings arch_orders;
  Settings arch_hints;
  Cudart cudart = Cudart::automatic;
  std::optional<Setting> python;
  std::optional<Setting> target;
  std::optional<Setting> cuda_off;
  /// Fixed locations of soft-linked libraries, as "driver=/run/lib:nvrtc=/opt/libnvrtc.so".
  std::string pinned;
  Strings nvcc_prepend;
  Strings nvcc_append;
  Strings warnings;

  bool orders_toolkit() const { return !root_orders.empty() || !nvcc_orders.empty(); }
};

/// Fills the second group of fields from command-line options, a build system's variables and the
/// environment.
void apply_settings(Request& request, const Settings& given, const Environment& environment);

/// For when the framework became known only after the settings were applied.
void put_frameworks_hint_first(Request& request);

}  // namespace cudaop::core
