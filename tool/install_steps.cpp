#include "base/error.hpp"
#include "base/files.hpp"
#include "command.hpp"
#include "front/install/build_package.hpp"
#include "front/install/packages.hpp"

// `cudaop install` and `cudaop wheel` drive pip, which the Python package does. It comes back here
// to have a package built or judged.

namespace cudaop::core {
namespace {

struct StepOptions {
  ToolchainOptions toolchain;
  std::string step;
  std::string file;
};

Json build(const Json& question, const ToolchainOptions& options, const Context& context) {
  const PackageOrder order{.label = question.at("label"),
                           .shown_source = question.at("shown_source"),
                           .source = question.at("source").get<Path>(),
                           .work = question.at("work").get<Path>(),
                           .editable = question.at("editable"),
                           .settings = question.at("settings"),
                           .for_other_machines = question.at("for_other_machines")};
  const BuiltPackage built = build_package(order, options, context);
  const Vendoring& vendoring = built.vendoring;
  return {{"wheel", built.wheel},
          {"tree", built.tree},
          {"vendoring", {{"copies", vendoring.copies}, {"run_paths", vendoring.run_paths}}},
          {"facts", built.facts},
          {"driver_stub", built.driver_stub}};
}

Json answer(const StepOptions& options, const Json& question, const Context& context) {
  if (options.step == "build") return build(question, options.toolchain, context);
  const PackageJudge judge(options.toolchain, context);
  if (options.step == "describe") return {{"facts", judge.facts(question.at("libraries"))}};
  if (options.step == "rank") {
    Json ranked = Json::array();
    for (const auto& [place, objection] : judge.rank(question.at("facts")))
      ranked.push_back({{"place", place}, {"objection", objection}});
    return {{"ranked", ranked}};
  }
  const std::map<std::string, PackageState> states = {{"built", PackageState::built},
                                                      {"published", PackageState::published},
                                                      {"installed", PackageState::installed}};
  return {{"misfit", judge.misfit(question.at("name"), question.at("libraries"),
                                  states.at(question.at("state")))}};
}

/// Puts the answer, or the error, in the place of the question.
void install_step(StepOptions& options, const Context& context) {
  const Json question = Json::parse(read_input(options.file, largest_document));
  try {
    write_file(options.file, to_text(answer(options, question, context)));
  } catch (const Error& error) {
    write_file(options.file,
               to_text({{"status", error.kind()}, {"cause", error.cause()}, {"fix", error.fix()}}));
  }
}

}  // namespace

void add_install_steps(Command tool) {
  const auto options = std::make_shared<StepOptions>();
  Command command = tool.add("install-step", "");
  command.choice("--step", {"build", "check", "describe", "rank"}, "", options->step);
  command.argument("FILE", "", options->file);
  add_compiler_options(command, options->toolchain);
  command.on_run(options, install_step);
}

}  // namespace cudaop::core
