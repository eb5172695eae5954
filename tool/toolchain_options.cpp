#include "toolchain_options.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "pipeline/fetch.hpp"
#include "pipeline/resolve.hpp"

namespace cudaop::core {

void ToolchainOptions::declare(Command& command) {
  const auto setting = [&](const std::string& name, const std::string& placeholder,
                           const std::string& help) {
    command.option(name, placeholder, help,
                   [this, name](const std::string& value) { settings.push_back({name, value}); });
  };
  setting("--cuda-root", "DIR", "The toolkit to use");
  setting("--nvcc", "FILE", "The nvcc to use");
  setting("--host-compiler", "FILE", "The C++ compiler to use");
  setting("--project-compiler", "FILE", "The C++ compiler to prefer, if nvcc accepts it");
  setting("--arch", "LIST", "GPU architectures, as in '8.0;9.0a+PTX' or '90-real'");
  setting("--cudart", "auto|static|shared", "How to link the CUDA runtime");
  setting("--python", "FILE", "The interpreter whose framework and wheels count");
  setting("--target", "CPU", "Cross build for x86_64, aarch64, sbsa or jetson");
  command.option("--glibc", "2.28",
                 "Build for systems as old as this, with a g++ that is downloaded once", glibc);
  command.option("--framework", "none|torch|jax", "The framework that the op is for", framework);
  command.option("--stable-abi", "VERSION", "Keep to the stable ABI of this torch version",
                 stable_abi);
  command.flag("--python-module", "The op is a Python extension module", python_module);
  command.option("--abi3", "VERSION", "Keep the module to the limited API of this Python version",
                 abi3);
  command.flag("--cuda-optional", "The op can be built without CUDA", cuda_optional);

  // For build systems and loaders.
  command.option("--loaded", "FILE", "", loaded);
  command.option("--python-path", "DIR", "", python_path);
  command.option("--setting", "NAME=VALUE", "", [this](const std::string& text) {
    const std::string name = text.substr(0, text.find('='));
    const auto& known = known_settings();
    if (name == text || std::none_of(known.begin(), known.end(),
                                     [&](const auto& one) { return name == one.name; })) {
      throw Error(Failure::input, quote(text) + " is not a setting",
                  "write NAME=VALUE with a name from docs/selection.md");
    }
    // CMake sends a list with line breaks between its items.
    settings.push_back({name, replace_all(text.substr(name.size() + 1), "\n", ";")});
  });
}

Request ToolchainOptions::request(Recipe& recipe, const Context& context) const {
  if (!framework.empty()) recipe.framework = parse_framework(framework, "the framework");
  if (!stable_abi.empty()) recipe.stable_abi = parse_stable_abi(stable_abi, "the stable ABI");
  if (!abi3.empty()) recipe.abi3 = parse_abi3(abi3, "ABI3");
  recipe.python_module = recipe.python_module || python_module;
  recipe.cuda_optional = recipe.cuda_optional || cuda_optional;
  validate(recipe);
  Settings all = settings;
  if (!glibc.empty()) all.push_back({"--glibc", compiler_for_glibc(glibc, context).string()});
  if (!glibc.empty() && !may_be_bundled) fetch_compiler_for_glibc(context);
  Request request = request_for(recipe, all, context.environment);
  for (const auto& setting : settings) {
    if (setting.name == "--arch") recipe.architectures = setting.value;
  }
  if (request.cudart != Cudart::automatic) recipe.cudart = request.cudart;
  request.loaded.assign(loaded.begin(), loaded.end());
  for (const auto& folder : python_path) request.python_path.push_back(absolute_path(folder));
  return request;
}

}  // namespace cudaop::core
