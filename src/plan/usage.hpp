#pragma once

#include "model/recipe.hpp"
#include "model/toolchain.hpp"

// What the toolchain adds to an op's own options. A build system that compiles and links the C++
// side itself gets exactly this from the probe, and the planner uses it for the runtime path.

namespace cudaop::core {

struct CompileUsage {
  Paths system_include_dirs;
  Strings definitions;
  /// The lowest C++ standard that will do.
  int standard = 17;
};

CompileUsage compile_usage(const Recipe& recipe, const Toolchain& toolchain);

struct LinkUsage {
  Strings options;
  /// Flags, and files by their whole paths.
  Strings libraries;
  /// Where the loader finds the shared ones. Never a folder of stubs.
  Paths run_path;

  /// The -L options, then the libraries.
  Strings flags() const;
};

/// A JAX op defines this symbol with the version of its FFI headers appended, as in "..._0_3".
constexpr const char* ffi_version_symbol = "cudaop_xla_ffi_";

constexpr const char* no_undefined_symbols = "-Wl,--no-undefined";
constexpr const char* define_option = "-D";
constexpr const char* system_include_option = "-isystem ";

/// What a program that includes <cudaop/load.hpp> or the like links.
inline Strings runtime_header_libraries() { return {"-ldl", "-pthread"}; }

LinkUsage cudart_usage(const Cuda& cuda);
LinkUsage link_usage(const Recipe& recipe, const Toolchain& toolchain);
/// For a build system, which may link device code where the recipe does not say so.
LinkUsage link_usage_with_device_runtime(Recipe recipe, const Toolchain& toolchain);

/// The toolkit's libraries by name, with the framework's own copies in place of the toolkit's.
Libraries available_libraries(const Toolchain& toolchain);

/// Where the toolkit keeps its libraries; empty if there is none, or that is the system's own
/// folder.
Path toolkit_library_folder(const Toolchain& toolchain);

/// Adds one library file, by its name in its folder so that the op never records the path.
void add_library(LinkUsage& usage, const Path& file);

/// Whether the op may leave Python's functions to the interpreter that loads it.
bool may_call_python(const Recipe& recipe);

/// ".abi3.so" or the interpreter's own; empty unless the op is a Python module.
std::string module_suffix(const Recipe& recipe, const Toolchain& toolchain);

/// Tells the other sources that this one supports none of the op's architectures.
std::string left_out_definition(const Path& source);

/// Tells builds apart that cannot stand in for each other: "torch2.11-cu13.0-x86_64".
std::string variant_name(const Toolchain& toolchain);

/// "libaxpy.so", or for a Python module "axpy.cpython-312-x86_64-linux-gnu.so".
std::string library_file_name(const Recipe& recipe, const Toolchain& toolchain);

/// What nvcc needs to find its own toolkit when a build system calls it, beyond what it knows.
Strings language_options(const Cuda& cuda);

}  // namespace cudaop::core
