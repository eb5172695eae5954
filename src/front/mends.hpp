#pragma once

#include <functional>

#include "base/environment.hpp"
#include "command/command_line.hpp"
#include "model/toolchain.hpp"

// Mends make an old package build on a new torch, CUDA, g++ or setuptools. None edits the package.
// A compile is mended only after it has failed, so code that compiles as it is keeps its meaning.

namespace cudaop::core {

struct Mend {
  enum class When {
    /// It changes a command, under `cudaop run` too. The others are for `cudaop install`.
    compile_fails,
    build_starts,
    build_fails,
  };
  When when;
  /// It applies if one of these stands in the compiler's errors, the package's build files or the
  /// build's output. With none, it applies to every compile that it would change.
  Strings signs;
  /// For the user. It also tells the mends apart.
  std::string says;

  std::function<void(CommandLine&)> change = {};
  /// For the build. A value that is an option is added to those that the user has set.
  std::map<std::string, std::string> variables = {};
  /// For the build's own layer of packages.
  Strings requirements = {};

  bool is_called_for(std::string_view text) const;
  /// False if the user's own setting stands against it.
  bool set_variables(Environment& environment) const;
};

/// What mends depend on. Whoever does not know something leaves it empty.
struct Circumstances {
  Toolchain toolchain = {};
  /// The view's, which has the headers of torch's wheels and of downloads too.
  Path cuda_headers = {};
  Path fetched_python_headers = {};
  /// Those of --arch, as "8.0 9.0", if they are not the visible ones.
  std::string absent_gpus = {};
  /// The text of setup.py and its like.
  std::string build_files = {};
};

std::vector<Mend> mends(Mend::When when, const Circumstances& circumstances);

/// Whether the command has torch's headers, and an older C++ standard than they need.
bool is_too_old_for_torch(const CommandLine& line, const Toolchain& toolchain);

}  // namespace cudaop::core
