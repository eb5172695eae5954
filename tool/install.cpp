#include "base/error.hpp"
#include "base/files.hpp"
#include "command.hpp"
#include "discover/python.hpp"
#include "front/install/build_package.hpp"
#include "front/install/packages.hpp"
#include "select/architectures.hpp"
#include "toolchain/fetch.hpp"
#include "toolchain/python_commands.hpp"

// `cudaop install` drives pip, which the Python package does. It comes back here to have a package
// built or judged.

namespace cudaop::core {
namespace {

struct InstallOptions {
  ToolchainOptions toolchain;
  Strings requirements;
  Strings files;
  Strings editables;
  Strings settings;
  std::string target;
  bool no_deps = false;
  bool upgrade = false;
  bool ignored = false;
};

void install(InstallOptions& options, const Context& context) {
  if (options.requirements.empty() && options.files.empty() && options.editables.empty())
    throw Error(Failure::input, "there is nothing to install",
                "write, for example: cudaop install flash-attn");
  Json settings = Json::object();
  for (const auto& setting : options.settings) {
    const auto equals = setting.find('=');
    if (equals == std::string::npos)
      throw Error(Failure::input, quote(setting) + " is not a setting", "write KEY=VALUE");
    settings[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  Recipe recipe{.name = "package", .with_cuda = true};
  const Request request = options.toolchain.request(recipe, context);
  check_architecture_orders(request.arch_orders);
  const Python python = find_python(request, Search(context));
  Strings words = options.toolchain.words();
  if (context.log.level == Log::Level::verbose) words.emplace_back("--verbose");
  downloads_folder(context);
  run_python_command(python.executable, "install",
                     {{"requirements", options.requirements},
                      {"files", options.files},
                      {"editables", options.editables},
                      {"settings", settings},
                      {"target", options.target},
                      {"no_deps", options.no_deps},
                      {"upgrade", options.upgrade},
                      {"options", words},
                      {"temporary", real_path(context.temporary_folder)}},
                     context);
}

/// Puts the answer, or the error, in the place of the question.
void answer_in_file(const InstallOptions& options, const std::function<Json(const Json&)>& answer) {
  const Path file = options.requirements.at(0);
  try {
    write_file(file, to_text(answer(Json::parse(read_input(file, largest_document)))));
  } catch (const Error& error) {
    write_file(file,
               to_text({{"status", error.kind()}, {"cause", error.cause()}, {"fix", error.fix()}}));
  }
}

void install_build(InstallOptions& options, const Context& context) {
  answer_in_file(options, [&](const Json& question) -> Json {
    const PackageOrder order{question.at("label"),
                             question.at("shown_source"),
                             question.at("source").get<Path>(),
                             question.at("work").get<Path>(),
                             question.at("editable"),
                             question.at("settings")};
    const auto [wheel, tree, vendoring] = build_package(order, options.toolchain, context);
    return {{"wheel", wheel},
            {"tree", tree},
            {"vendoring", {{"copies", vendoring.copies}, {"run_paths", vendoring.run_paths}}}};
  });
}

void install_check(InstallOptions& options, const Context& context) {
  answer_in_file(options, [&](const Json& question) -> Json {
    const PackageState state =
        question.at("installed") ? PackageState::installed : PackageState::published;
    const PackageJudge judge(options.toolchain, context);
    return {{"misfit", judge.misfit(question.at("name"), question.at("libraries"), state)}};
  });
}

}  // namespace

void add_install(Command tool) {
  const auto options = std::make_shared<InstallOptions>();
  Command command =
      tool.add("install", "Build a package for this torch and these GPUs, and install it");
  Command build = tool.add("install-build", "");
  Command check = tool.add("install-check", "");
  for (Command each : {command, build, check}) {
    each.arguments("REQUIREMENT", "As for pip: a name, a folder or a URL", options->requirements);
    add_compiler_options(each, options->toolchain);
  }
  command.option("-r,--requirement", "FILE", "Install what this file lists", options->files);
  command.option("-e,--editable", "DIR", "Build in this folder, and import from it",
                 options->editables);
  command.option("-t,--target", "DIR", "Install into this folder", options->target);
  command.option("-C,--config-settings", "KEY=VALUE", "A setting for the package's build backend",
                 options->settings);
  command.flag("--no-deps", "Leave out the dependencies", options->no_deps);
  command.flag("-U,--upgrade,--force-reinstall",
               "Replace the package even if it is installed and fits", options->upgrade);
  // Packages' own instructions have these, and a build is as they ask anyway.
  command.flag("--no-build-isolation,--no-cache-dir", "", options->ignored);
  command.on_run(options, install);
  build.on_run(options, install_build);
  check.on_run(options, install_check);
}

}  // namespace cudaop::core
