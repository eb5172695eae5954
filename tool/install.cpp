#include "base/error.hpp"
#include "base/files.hpp"
#include "command.hpp"
#include "discover/python.hpp"
#include "select/architectures.hpp"
#include "toolchain/fetch.hpp"
#include "toolchain/python_commands.hpp"
#include "toolchain/resolve.hpp"

// `cudaop install` and `cudaop wheel`, which hand over to the Python package.

namespace cudaop::core {
namespace {

struct InstallOptions {
  ToolchainOptions toolchain;
  Strings requirements;
  Strings files;
  Strings editables;
  Strings settings;
  std::string target;
  Strings wheelhouses;
  std::string output;
  bool imports = false;
  bool unlisted = false;
  bool no_deps = false;
  bool upgrade = false;
  bool ignored = false;
};

/// `order` holds what only that command has.
void hand_over(const std::string& command, Json order, const InstallOptions& options,
               const Context& context) {
  if (options.requirements.empty() && options.files.empty() && options.editables.empty())
    throw Error(Failure::input,
                "there is nothing to " + std::string(command == "wheel" ? "build" : "install"),
                "write, for example: cudaop " + command + " flash-attn");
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
  order.update({{"requirements", options.requirements},
                {"files", options.files},
                {"editables", options.editables},
                {"settings", settings},
                {"options", words},
                {"temporary", real_path(context.temporary_folder)}});
  run_python_command(python.executable, command, order, context);
}

void install(InstallOptions& options, const Context& context) {
  const auto from_environment = context.environment.get("CUDAOP_WHEELHOUSE");
  if (options.wheelhouses.empty() && from_environment) options.wheelhouses = {*from_environment};
  hand_over("install",
            {{"target", options.target},
             {"no_deps", options.no_deps},
             {"upgrade", options.upgrade},
             {"wheelhouses", options.wheelhouses}},
            options, context);
}

void wheel(InstallOptions& options, const Context& context) {
  if (options.output.empty())
    throw Error(Failure::input, "no wheelhouse is named",
                "add -o and a folder, as in: -o wheelhouse");
  hand_over(
      "wheel",
      {{"output", options.output}, {"imports", options.imports}, {"unlisted", options.unlisted}},
      options, context);
}

Command add_command_for_packages(Command tool, const std::string& name, const std::string& summary,
                                 InstallOptions& options) {
  Command command = tool.add(name, summary);
  command.arguments("REQUIREMENT", "As for pip: a name, a directory or a URL",
                    options.requirements);
  add_compiler_options(command, options.toolchain);
  command.option("-r,--requirement", "FILE", "Take what this file lists", options.files);
  command.option("-C,--config-settings", "KEY=VALUE", "A setting for the package's build backend",
                 options.settings);
  // Packages' own instructions have these, and a build is as they ask anyway.
  command.flag("--no-build-isolation,--no-cache-dir", "", options.ignored);
  return command;
}

}  // namespace

void add_install(Command tool) {
  const auto options = std::make_shared<InstallOptions>();
  Command command = add_command_for_packages(
      tool, "install", "Build a package for this torch and these GPUs, and install it", *options);
  command.option("-e,--editable", "DIR", "Build in this directory, and import from it",
                 options->editables);
  command.option("-t,--target", "DIR", "Install into this directory", options->target);
  command.option("--wheelhouse", "DIR|URL", "Take a wheel from here if one fits",
                 options->wheelhouses);
  command.flag("--no-deps", "Leave out the dependencies", options->no_deps);
  command.flag("-U,--upgrade,--force-reinstall",
               "Replace the package even if it is installed and fits", options->upgrade);
  command.on_run(options, install);
}

void add_wheel(Command tool) {
  const auto options = std::make_shared<InstallOptions>();
  Command command = add_command_for_packages(
      tool, "wheel", "Build a package's wheel as install does, and add it to a wheelhouse",
      *options);
  command.option("-o,--output", "DIR", "The wheelhouse", options->output);
  command.flag("--import", "Install and import the wheel before it is added", options->imports);
  // As with pip. No dependency is built anyway.
  command.flag("--no-deps", "", options->no_deps);
  // For `cudaop matrix`: the unpacked wheel and its record are left in the folder.
  command.flag("--unlisted", "", options->unlisted);
  command.on_run(options, wheel);
}

}  // namespace cudaop::core
