#include "base/error.hpp"
#include "base/json.hpp"
#include "command.hpp"
#include "command/option.hpp"

namespace cudaop::core {
namespace {

/// In the order of the enumerators and of the bits.
const Strings tool_names = {"nvcc", "host", "linker", "nvrtc"};
const Strings takes_names = {"nothing", "joined", "next", "joined_or_next", "value", "list"};
const Strings meaning_names = split(
    "plain unknown input product other_job output language standard optimisation include_dir "
    "other_include_dir forced_include macro depfile depfile_without_system_headers depfile_name "
    "depfile_form gpu_code host_compiler library library_dir undefined_symbols to_host to_linker "
    "options_file",
    " ");
const Strings effect_names = split(
    "uncacheable reads_file may_name_file writes_files native records_paths selects_tools "
    "links_too records_output",
    " ");

/// Prints an option table, for the tests that hold it against the real tools.
void print_options(Strings& arguments, const Context& /*context*/) {
  const auto named = std::find(tool_names.begin(), tool_names.end(), join(arguments, " "));
  if (named == tool_names.end())
    throw Error(Failure::input, "options takes the name of one table",
                "use one of: " + join(tool_names, ", "));
  Json rows = Json::array();
  for (const auto& spec : option_table(static_cast<Tool>(named - tool_names.begin()))) {
    Strings effects;
    for (std::size_t bit = 0; bit < effect_names.size(); ++bit) {
      if ((spec.effects >> bit & 1U) != 0) effects.push_back(effect_names[bit]);
    }
    rows.push_back({{"names", Strings(spec.names.begin(), spec.names.end())},
                    {"takes", takes_names.at(static_cast<std::size_t>(spec.takes))},
                    {"role", meaning_names.at(static_cast<std::size_t>(spec.meaning))},
                    {"effects", effects}});
  }
  print(to_text({{"options", rows}}));
}

}  // namespace

void add_options(Command tool) {
  const auto arguments = std::make_shared<Strings>();
  Command command = tool.add("options", "");
  command.arguments("TABLE", "nvcc, host, linker or nvrtc", *arguments);
  command.on_run(arguments, print_options);
}

}  // namespace cudaop::core
