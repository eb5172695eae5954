#include "base/error.hpp"
#include "base/files.hpp"
#include "command.hpp"

namespace cudaop::core {
namespace {

void completion(std::string& shell, const Context& /*context*/) {
  if (shell != "bash" && shell != "zsh")
    throw Error(Failure::input, "there is completion for bash and zsh",
                "write: cudaop completion bash");
  print(read_input(own_prefix() / "share/cudaop/completion" / ("cudaop." + shell), 1 << 20));
}

}  // namespace

void add_completion(Command tool) {
  const auto shell = std::make_shared<std::string>();
  Command command = tool.add("completion", "Print the script that completes commands and options");
  command.argument("SHELL",
                   "bash or zsh; in its start-up file, write: source <(cudaop completion bash)",
                   *shell);
  command.on_run(shell, completion);
}

}  // namespace cudaop::core
