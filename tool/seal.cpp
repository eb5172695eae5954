#include "package/seal.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "command.hpp"
#include "pipeline/meson.hpp"
#include "pipeline/op_link.hpp"
#include "pipeline/recorded_op.hpp"
#include "pipeline/released_folder.hpp"

// Making a library that a build system linked fit to be shipped.
#include "pipeline/fast_compile.hpp"

namespace cudaop::core {
namespace {

struct SealCommandOptions {
  std::string op_file;
  std::string name;
  std::string configuration;
  std::string built;
  std::string toolchain_file;
  Strings descriptions;
  Strings libraries;
  SealOptions seal;
};

void seal_op(const SealCommandOptions& options, const Context& context,
             const std::function<ConfiguredOp(Strings&)>& read_op) {
  if (options.libraries.size() != 1)
    throw Error(Failure::input, "package takes one library", "write: cudaop package libop.so");
  Strings warnings;
  const ConfiguredOp op = read_op(warnings);
  for (const auto& warning : options.seal.with_sources ? warnings : Strings())
    context.log.warning(warning);
  warn_of_fast_compile(context);
  seal(options.libraries[0], op.recipe, op.toolchain, options.seal, context.log);
}

void seal_installed(SealCommandOptions& options, const Context& context) {
  seal_op(options, context, [&](Strings& warnings) {
    return options.op_file.empty()
               ? described_op(options.toolchain_file, options.descriptions)
               : recorded_op(cmake_link_record(options.op_file, options.built), options.name,
                             build_type_named(options.configuration), warnings);
  });
}

void seal_in_place(SealCommandOptions& options, const Context& context) {
  seal_op(options, context,
          [&](Strings& warnings) { return op_built_by_meson(options.libraries[0], warnings); });
}

}  // namespace

void add_seal(Command tool) {
  const auto options = std::make_shared<SealCommandOptions>();
  Command package =
      tool.add("package", "Give an op that Meson built its manifest and a portable run path");
  package.arguments("LIBRARY", "The op, in Meson's build folder", options->libraries);
  package.on_run(options, seal_in_place);

  // What cudaop_install() runs on a library that CMake has installed.
  Command command = tool.add("seal", "");
  command.option("--library", "FILE", "The installed library", options->libraries);
  command.option("--built", "FILE", "The same in the build folder", options->built);
  command.option("--op", "FILE", "What cmake-probe saved", options->op_file);
  command.option("--name", "NAME", "The target", options->name);
  command.option("--configuration", "NAME", "The build type", options->configuration);
  // These two are for the build folders of release da65bb1.
  command.option("--toolchain", "FILE", "What the probe saved", options->toolchain_file);
  command.option("--description", "FILE", "The properties of the target", options->descriptions);
  command.on_run(options, seal_installed);

  for (Command both : {package, command}) {
    both.option("--site-packages", "DIR", "The way from the installed op to site-packages",
                options->seal.site_packages);
    both.flag("--with-sources", "Put the sources into the manifest", options->seal.with_sources);
  }
}

}  // namespace cudaop::core
