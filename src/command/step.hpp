#pragma once

#include <map>
#include <optional>

#include "base/path.hpp"

namespace cudaop::core {

/// One run of a compiler or linker, short of where its output goes.
struct Step {
  enum class Kind { host_compile, cuda_compile, kernel, device_link, link };
  Kind kind = Kind::host_compile;
  /// The program and the options that come before the inputs.
  Strings command;
  /// The source, or the objects to link.
  Paths inputs;
  /// The libraries, which must follow the objects.
  Strings trailing;
  /// The identities of the tools and the framework, which the command's text does not capture.
  Strings identity;
  /// NVRTC options that save time on a small kernel. If they make it fail, it is compiled without.
  Strings shortcuts;

  /// The source's folder and the -I folders. The output does not depend on where these lie.
  Paths movable_dirs;
  /// The other folders that are searched for headers or libraries.
  Paths fixed_dirs;
  /// Options that keep this machine's paths out of the output.
  Strings path_options;

  bool compiles() const { return kind != Kind::device_link && kind != Kind::link; }
};

/// The whole command line. A compile writes the headers it read to `depfile`; a link prints the
/// files it read. nvcc names private symbols after `seed`, a word that tells sources apart.
Strings command_line(const Step& step, const Path& output, const Path& depfile,
                     const std::string& seed = "SEED");

/// `step.command` with each movable folder replaced by its number.
Strings portable_command(const Step& step);

/// The same compile as run from the source's folder, with its movable folders named from there. Two
/// checkouts then give a launcher such as ccache the same command.
Step seen_from_source(Step step);

/// Fills the three path fields of a compile step from options in the host compiler's spelling.
/// `builtin` are the folders that the tools search unasked; `foreign` those of the framework and
/// the toolkit.
void locate_inputs(Step& step, const Strings& options, const Paths& builtin, const Paths& foreign);

}  // namespace cudaop::core
