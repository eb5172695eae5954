#include "base/error.hpp"
#include "command.hpp"
#include "op/provide.hpp"

namespace cudaop::core {
namespace {

/// All values are kept, so that selection can weigh them or report a conflict.
void add_setting(Command& command, ToolchainOptions& options, const std::string& name,
                 const std::string& placeholder, const std::string& help) {
  command.option(name, placeholder, help, [&options, name](const std::string& value) {
    options.settings.push_back({name, value});
  });
}

/// A later value replaces an earlier one, as with `--output`.
void add_single_setting(Command& command, ToolchainOptions& options, const std::string& name,
                        const std::string& placeholder, const std::string& help) {
  command.option(name, placeholder, help, [&options, name](const std::string& value) {
    std::erase_if(options.settings, [&](const Setting& earlier) { return earlier.name == name; });
    options.settings.push_back({name, value});
  });
}

}  // namespace

void add_compiler_options(Command& command, ToolchainOptions& options) {
  const auto setting = std::bind_front(add_setting, std::ref(command), std::ref(options));
  setting("--cuda-root", "DIR", "The toolkit to use");
  setting("--nvcc", "FILE", "The nvcc to use");
  setting("--host-compiler", "FILE", "The C++ compiler to use");
  setting("--project-compiler", "FILE", "The C++ compiler to prefer, if nvcc accepts it");
  setting("--arch", "LIST", "GPU architectures, as in '8.0;9.0a+PTX' or '90-real'");
  setting("--cudart", "auto|static|shared", "How to link the CUDA runtime");
  add_single_setting(command, options, "--python", "FILE",
                     "The interpreter whose framework and wheels count");
  command.option("--glibc", "2.28",
                 "Build for systems as old as this, with a g++ that is downloaded once",
                 options.glibc);
  command.option("--framework", "none|torch|jax", "The framework that the op is for",
                 options.framework);
}

void add_toolchain_options(Command& command, ToolchainOptions& options) {
  add_compiler_options(command, options);
  add_single_setting(command, options, "--target", "CPU",
                     "Cross build for x86_64, aarch64, sbsa or jetson");
  command.option("--stable-abi", "VERSION", "Keep to the stable ABI of this torch version",
                 options.stable_abi);
  command.flag("--python-module", "The op is a Python extension module", options.python_module);
  command.option("--abi3", "VERSION", "Keep the module to the limited API of this Python version",
                 options.abi3);
  command.flag("--cuda-optional", "The op can be built without CUDA", options.cuda_optional);

  // For build systems and loaders.
  command.option("--loaded", "FILE", "", options.loaded);
  command.option("--python-path", "DIR", "", options.python_path);
  command.option("--setting", "NAME=VALUE", "", [&options](const std::string& text) {
    const std::string name = text.substr(0, text.find('='));
    const auto& known = known_settings();
    if (name == text ||
        std::ranges::none_of(known, [&](const auto& one) { return name == one.name; })) {
      throw Error(Failure::input, quote(text) + " is not a setting",
                  "write NAME=VALUE with a name from docs/reference/variables.md");
    }
    // CMake sends a list with line breaks between its items.
    options.settings.push_back({name, replace_all(text.substr(name.size() + 1), "\n", ";")});
  });
}

void add_device_options(Command& command, KernelDevice& device) {
  command.option("--device", "X.Y",
                 "For NVRTC, the compute capability; the default is the first GPU's",
                 [&device](const std::string& text) { device.capability = parse_device(text); });
  command.option("--driver-version", "X.Y", "",
                 [&device](const std::string& text) { device.driver = version_in(text); });
}

}  // namespace cudaop::core
