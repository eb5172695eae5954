#include "command.hpp"
#include "run/trim_file.hpp"

// The engine runs this as a job, so that it counts in the budget as a compiler's pass does.

namespace cudaop::core {
namespace {

struct TrimOptions {
  std::string file;
  Strings folders;
  bool all_bodies = false;
};

void trim(TrimOptions& options, const Context& /*context*/) {
  print(trim_file(options.file, {options.folders.begin(), options.folders.end()},
                  options.all_bodies ? Bodies::all : Bodies::guessed));
}

}  // namespace

void add_trim(Command tool) {
  const auto options = std::make_shared<TrimOptions>();
  Command command = tool.add("trim", "");
  command.argument("FILE", "Preprocessed C++, which is rewritten", options->file);
  command.option("--torch", "DIR", "An include folder of torch's", options->folders);
  command.flag("--all-bodies", "Do not guess which functions run", options->all_bodies);
  command.on_run(options, trim);
}

}  // namespace cudaop::core
