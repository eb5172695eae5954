#include "command/option.hpp"

#include <array>
#include <stdexcept>

#include "command/tables.hpp"

namespace cudaop::core {
namespace {

std::vector<OptionSpec> rows_of(Tool tool, const std::vector<OptionGroup>& groups) {
  std::vector<OptionSpec> rows;
  for (const auto& group : groups) {
    for (const auto names : pieces(group.options, " "))
      rows.push_back(
          {tool, pieces(names, "|"), group.takes, group.meaning, group.effects, group.ending});
  }
  return rows;
}

/// For each tool, a row that stands for the words that its table has no name for.
std::array<OptionSpec, 4> nameless_rows(Meaning meaning, unsigned effects) {
  const auto row = [&](Tool tool) {
    return OptionSpec{tool, {""}, Takes::joined, meaning, effects, {}};
  };
  return {row(Tool::nvcc), row(Tool::host), row(Tool::linker), row(Tool::nvrtc)};
}

}  // namespace

const std::vector<OptionSpec>& option_table(Tool tool) {
  static const std::array<std::vector<OptionSpec>, 4> tables = {
      rows_of(Tool::nvcc, nvcc_options()), rows_of(Tool::host, host_options()),
      rows_of(Tool::linker, linker_options()), rows_of(Tool::nvrtc, nvrtc_options())};
  return tables.at(static_cast<std::size_t>(tool));
}

Option option(Tool tool, std::string_view name, std::string value) {
  for (const auto& spec : option_table(tool)) {
    if (has(spec.names, name)) return {&spec, std::move(value)};
  }
  throw std::logic_error("the option table lacks " + std::string(name));
}

Option input_file(Tool tool, std::string word) {
  static const auto rows = nameless_rows(Meaning::input, effect::may_name_file);
  return {&rows.at(static_cast<std::size_t>(tool)), std::move(word)};
}

Option unknown_option(Tool tool, std::string word) {
  static const auto rows = nameless_rows(Meaning::unknown, effect::may_name_file);
  return {&rows.at(static_cast<std::size_t>(tool)), std::move(word)};
}

const Option* last_of(const Options& options, Meaning meaning) {
  const auto found = std::find_if(options.rbegin(), options.rend(),
                                  [&](const Option& one) { return one.meaning() == meaning; });
  return found != options.rend() ? &*found : nullptr;
}

const Option* first_with(const Options& options, unsigned effects) {
  const auto found =
      std::ranges::find_if(options, [&](const Option& one) { return one.has(effects); });
  return found != options.end() ? &*found : nullptr;
}

bool has_option(const Options& options, Tool tool, std::string_view name) {
  return std::ranges::any_of(options, [&](const Option& one) { return one.is(tool, name); });
}

Options take_options(Options& options, Meaning meaning) {
  const auto first = std::stable_partition(
      options.begin(), options.end(), [&](const Option& one) { return one.meaning() != meaning; });
  Options taken(first, options.end());
  options.erase(first, options.end());
  return taken;
}

}  // namespace cudaop::core
