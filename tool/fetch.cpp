#include "command.hpp"
#include "front/view/environment.hpp"
#include "toolchain/complete.hpp"

namespace cudaop::core {
namespace {

struct FetchOptions {
  ToolchainOptions toolchain;
  Strings names;
};

void fetch_toolchain(FetchOptions& options, const Context& context) {
  const auto selection = fetch_for(options.toolchain, options.names, context);
  const bool has_toolkit = selection && selection->toolchain.cuda;
  print("ready: " +
        (has_toolkit ? describe_in_one_line(selection->toolchain)
         : selection ? describe(selection->toolchain.host)
                     : join(options.names, ", ")) +
        "\n");
}

}  // namespace

void add_fetch(Command tool) {
  const auto options = std::make_shared<FetchOptions>();
  Command command = tool.add(
      "fetch", "Download what this machine lacks for building: nvcc, g++, headers, Ninja, CMake");
  command.arguments(
      "PART", "Only these, as in: cuda-12.8 g++ curand-for-12.8 python-headers-3.12 ninja cmake",
      options->names);
  add_compiler_options(command, options->toolchain);
  command.on_run(options, fetch_toolchain);
}

}  // namespace cudaop::core
