#include "package/seal.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "command.hpp"
#include "front/cmake/commands.hpp"
#include "front/meson/meson.hpp"
#include "front/recorded_op.hpp"
#include "op/fast_compile.hpp"

// Making a library that a build system linked fit to be shipped.

namespace cudaop::core {
namespace {

struct SealCommandOptions {
  std::string op_file;
  std::string name;
  std::string configuration;
  std::string built;
  Strings libraries;
  SealOptions seal;
};

Path only_library(const SealCommandOptions& options) {
  if (options.libraries.size() != 1)
    throw Error(Failure::input, "package takes one library", "write: cudaop package libop.so");
  return absolute_path(options.libraries[0]);
}

void seal_installed(SealCommandOptions& options, const Context& context) {
  const Path library = only_library(options);
  const Provenance op = recorded_op(cmake_link_record(options.op_file, options.built), options.name,
                                    build_type_named(options.configuration));
  if (options.seal.trial) {
    Context quiet = context;
    quiet.log.level = Log::Level::silent;
    const TemporaryFolder scratch(context.temporary_folder);
    return seal(options.built, scratch.path() / library.filename(), op, options.seal, quiet);
  }
  warn_of_fast_compile(context);
  seal(library, library, op, options.seal, context);
}

void seal_in_place(SealCommandOptions& options, const Context& context) {
  const Path library = only_library(options);
  warn_of_fast_compile(context);
  seal(library, library, op_built_by_meson(library), options.seal, context);
}

}  // namespace

void add_seal(Command tool) {
  const auto options = std::make_shared<SealCommandOptions>();
  Command package =
      tool.add("package", "Give an op that Meson built its manifest and a portable run path");
  package.arguments("LIBRARY", "The op, in Meson's build directory", options->libraries);
  package.on_run(options, seal_in_place);

  // What cudaop_install() runs on a library that CMake has installed.
  Command command = tool.add("seal", "");
  command.option("--library", "FILE", "The installed library", options->libraries);
  command.option("--built", "FILE", "The same in the build folder", options->built);
  command.option("--op", "FILE", "What cmake-probe saved", options->op_file);
  command.option("--name", "NAME", "The target", options->name);
  command.option("--configuration", "NAME", "The build type", options->configuration);
  command.flag("--variant", "Its folder is one of several", options->seal.in_variant_folder);
  command.flag("--trial", "Only fail where sealing would", options->seal.trial);
  command.on_run(options, seal_installed);

  for (Command both : {package, command}) {
    both.option("--site-packages", "DIR", "The way from the installed op to site-packages",
                options->seal.site_packages);
    both.flag("--with-sources", "Put the sources into the manifest", options->seal.with_sources);
  }
}

}  // namespace cudaop::core
