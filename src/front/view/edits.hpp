#pragma once

#include "command/command_line.hpp"
#include "command/edit.hpp"
#include "model/view.hpp"
#include "select/given_targets.hpp"

// The edits that only a view's compilers make.

namespace cudaop::core {

Edit<CommandLine> drop_threads();

/// For a wheel that other machines will run. It says so in `notes`.
Edit<CommandLine> drop_native_processor(Strings& notes);
Edit<CommandLine> drop_views_compiler(const View& view);

/// Leaves the targets that the toolkit can build and the policy wants. Says each change in `notes`.
Edit<CommandLine> narrow_targets(const TargetPolicy& policy, const Toolkit& toolkit,
                                 Strings& notes);

/// Gives a command the `ordered` targets if it names the same GPUs as one of the `stand_ins`.
Edit<CommandLine> replace_stand_ins(const std::vector<Targets>& stand_ins, const Targets& ordered);

/// For the program by which CMake lists the GPUs. `headers` are CudaOp's own.
Edit<CommandLine> list_ordered_gpus(const Targets& ordered, const Path& headers);

/// Where the links of a view lead.
struct RealFolders {
  Path cudart;
  /// Of the shared libraries that a link takes from the view.
  Paths libraries;
};
Edit<CommandLine> fit_run_path(const View& view, const RealFolders& real);

}  // namespace cudaop::core
