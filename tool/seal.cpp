#include "package/seal.hpp"

#include "base/files.hpp"
#include "command.hpp"
#include "pipeline/cmake_target.hpp"

// What cudaop_install() runs on a library that CMake has installed.

namespace cudaop::core {
namespace {

struct SealCommandOptions {
  std::string toolchain_file;
  Strings descriptions;
  std::string library;
  SealOptions seal;
};

void seal_installed(SealCommandOptions& options, const Context& context) {
  const Toolchain toolchain = read_toolchain(options.toolchain_file);
  Recipe recipe = parse_cmake_recipe(read_descriptions(options.descriptions), toolchain);
  seal(options.library, recipe, toolchain, options.seal, context.log);
}

}  // namespace

void add_seal(Command tool) {
  const auto options = std::make_shared<SealCommandOptions>();
  Command command = tool.add("seal", "");
  command.option("--toolchain", "FILE", "What `probe --save-toolchain` wrote",
                 options->toolchain_file);
  command.option("--description", "FILE", "The properties of the target", options->descriptions);
  command.option("--library", "FILE", "The installed library", options->library);
  command.option("--site-packages", "DIR", "The way from there to site-packages",
                 options->seal.site_packages);
  command.flag("--with-sources", "Put the sources into the manifest", options->seal.with_sources);
  command.on_run(options, seal_installed);
}

}  // namespace cudaop::core
