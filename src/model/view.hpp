#pragma once

#include "base/environment.hpp"
#include "model/toolchain.hpp"

namespace cudaop::core {

/// What the compilers of a toolkit view stand for. It is saved in the view.
struct View {
  Path folder;
  /// Without targets, so that one view serves all.
  Toolchain toolchain;
  /// The real commands.
  Strings nvcc;
  Strings c_compiler;
  Strings cxx_compiler;

  Path bin() const { return folder / "bin"; }
};

// The variables through which a view's compilers learn the rest.

/// The view's folder.
constexpr const char* view_variable = "CUDAOP_VIEW";
/// A `ViewTargets`.
constexpr const char* view_targets_variable = "CUDAOP_VIEW_TARGETS";
/// The file in which they tell `cudaop run` what they did.
constexpr const char* journal_variable = "CUDAOP_VIEW_JOURNAL";
/// Set while `cudaop wheel` builds for other machines.
constexpr const char* for_others_variable = "CUDAOP_VIEW_FOR_OTHERS";

/// The value by which leave_view knows that CCACHE_DISABLE is CudaOp's. A ccache in front of
/// the view sees neither the narrowing nor the real compiler, and would serve objects of others.
constexpr const char* ccache_disabled_for_view = "for-cudaop-view";

struct ViewTargets {
  /// In CMake's spelling.
  std::string list;
  bool narrows = false;

  std::string text() const { return (narrows ? "only " : "") + list; }
};

ViewTargets view_targets(const Environment& environment);

Path view_file(const Path& folder);
std::string view_text(const View& view);
View read_view(const Path& folder);

/// Puts the real toolkit and compilers in the place of the view's, so that neither CudaOp nor a
/// compiler that it starts calls CudaOp again.
void leave_view(Environment& environment, const View& view);

}  // namespace cudaop::core
