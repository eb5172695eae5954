#include "package/bundle.hpp"
#include "base/error.hpp"
#include "command.hpp"
#include "op/provide.hpp"

namespace cudaop::core {
namespace {

struct BundleOptions {
  std::string folder;
  Strings command;
};

void record_bundle(BundleOptions& options, const Context& context) {
  if (options.command.empty()) {
    throw Error(Failure::input, "bundle takes a folder and a command",
                "write them as in: cudaop bundle ops.bundle -- python warm_up.py");
  }
  const Path folder = absolute_path(options.folder);
  Process process = context.process(options.command);
  process.in_our_place = process.with_our_streams = true;
  process.environment.variables[record_variable] = folder.string();
  const BundleListing before = list_bundle(folder);
  const Outcome outcome = run(process);
  if (outcome.end == Outcome::End::not_started)
    throw Error(Failure::input, options.command[0] + " " + outcome.ending(), "correct the command");
  if (!outcome.ok()) end_as(outcome);

  const BundleListing after = list_bundle(folder);
  if (after.empty()) {
    throw Error(Failure::input, "the command loaded no op that a bundle can hold",
                "name a command that calls cudaop.ops() or cudaop.load() for every op that the "
                "program needs");
  }
  const std::set<Path> outdated = outdated_builds(before, after);
  for (const auto& build : after) {
    const Manifest manifest = read_manifest(build.first);
    context.log.note(manifest.recipe.name + ": " + variant_name(manifest) +
                     (manifest.targets.empty() ? "" : ", " + describe(manifest.targets)) +
                     (outdated.contains(build.first) ? " (of earlier sources only)" : ""));
  }
  context.log.note("to load these without a toolchain, set " + std::string(bundle_variable) + "=" +
                   shell_quote(folder.string()));
}

}  // namespace

void add_bundle(Command tool) {
  const auto options = std::make_shared<BundleOptions>();
  Command command =
      tool.add("bundle", "Record the ops that a program builds, to load them without a toolchain");
  command.argument("FOLDER", "The bundle, which is added to if it exists", options->folder);
  command.arguments("COMMAND", "The program, after --", options->command);
  command.on_run(options, record_bundle);
}

}  // namespace cudaop::core
