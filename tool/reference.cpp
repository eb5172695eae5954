#include "reference.hpp"

#include <map>

#include "model/settings.hpp"

namespace cudaop::core {
namespace {

std::string table_of(const std::vector<OptionHelp>& options) {
  std::string table = options.empty() ? "" : "\n| option | meaning |\n|---|---|\n";
  for (const auto& [names, placeholder, text] : options) {
    const std::string spelled = join(names, ", ") + (placeholder.empty() ? "" : " " + placeholder);
    table +=
        "| `" + replace_all(spelled, "|", "\\|") + "` | " + replace_all(text, "|", "\\|") + " |\n";
  }
  return table;
}

std::string where_given(const KnownSetting& setting) {
  if (starts_with(setting.name, "--")) return "option";
  if (setting.given == Given::in_both) return "environment, CMake";
  return setting.in_cmake() ? "CMake" : setting.in_environment() ? "environment" : "";
}

}  // namespace

std::string page_of_commands(const Help& help) {
  // `probe` has the options that choose a toolchain, and little else.
  std::vector<OptionHelp> shared = command_named("probe", help)->options;
  std::erase_if(shared, [](const OptionHelp& one) { return one.names[0] == "--format"; });
  std::string page =
      "# Commands\n\nEvery command takes `--help`, and `-v` or `--verbose` to say more.\n";
  std::string task;
  for (const auto& [use, summary, options] : help) {
    if (std::exchange(task, use.task) != use.task) page += "\n## " + task + "\n";
    page +=
        "\n### cudaop " + use.name + "\n\n" + summary + ".\n\n```sh\n" + use.example + "\n```\n";
    std::vector<OptionHelp> own;
    Strings others;
    for (const auto& one : options) {
      if (has(one.names, "--verbose")) continue;
      if (has(shared, one))
        others.push_back("`" + one.names[0] + "`");
      else
        own.push_back(one);
    }
    page += table_of(own);
    if (!others.empty())
      page += "\n[Toolchain options](#toolchain-options): " + join(others, ", ") + ".\n";
  }
  std::erase_if(shared, [](const OptionHelp& one) { return has(one.names, "--verbose"); });
  return page + "\n## Toolchain options\n" + table_of(shared);
}

std::string page_of_variables() {
  const std::map<Role, const char*> purposes = {
      {Role::root_order, "requires a toolkit"},
      {Role::root_hint, "prefers a toolkit"},
      {Role::nvcc_order, "requires an nvcc"},
      {Role::compiler_order, "requires a host compiler"},
      {Role::compiler_hint, "prefers a host compiler"},
      {Role::nvcc_host_hint, "prefers a host compiler for nvcc alone"},
      {Role::arch_order, "requires architectures"},
      {Role::arch_hint, "prefers architectures"},
      {Role::cudart_order, "requires a way to link cudart"},
      {Role::python, "names the Python"},
      {Role::target, "names the processor"},
      {Role::cuda_off, "switches CUDA off"}};
  std::string choosing = "| setting | given as | what it does | notes |\n|---|---|---|---|\n";
  std::map<std::string, std::string> others;
  for (const auto& setting : known_settings()) {
    const std::string start = std::string("| `") + setting.name + "` | ";
    if (const auto purpose = purposes.find(setting.role); purpose != purposes.end())
      choosing +=
          start + join({where_given(setting), purpose->second, setting.meaning}, " | ") + " |\n";
    else
      others[setting.name] = start + setting.meaning + " |\n";
  }
  std::string page =
      "# Variables\n\nAn empty variable counts as unset. A misspelt `CUDAOP_` variable gets a "
      "warning.\n\n## Choosing the toolchain\n\nA [requirement](../concepts/toolchain.md#"
      "requirements-and-preferences) is obeyed or is an error. A preference is passed over where "
      "it does not work. Among settings that do the same, the stronger comes first.\n\n" +
      choosing + "\n## Everything else\n\n| variable | meaning |\n|---|---|\n";
  for (const auto& [name, row] : others) page += row;
  return page;
}

}  // namespace cudaop::core
