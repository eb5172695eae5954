#include "cache/probes.hpp"

namespace cudaop::core {
namespace {

std::string_view first_word(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, is_word_character) - text.begin());
}

bool follows_defined(std::string_view before) {
  before = trim(before);
  if (ends_with(before, "(")) before = trim(before.substr(0, before.size() - 1));
  return ends_with(before, "defined");
}

}  // namespace

void ProbeCheck::add(std::string_view text) {
  for (auto at = text.find('#'); at != std::string_view::npos; at = text.find('#')) {
    const std::string_view line = text.substr(at + 1, text.find('\n', at) - at - 1);
    text.remove_prefix(at + 1 + line.size());
    const std::string_view directive = first_word(trim(line));
    std::string_view rest = trim(trim(line).substr(directive.size()));
    if (directive == "if" || directive == "elif") conditions_.emplace_back(rest);
    if (directive != "define") continue;
    Macro macro{std::string(first_word(rest))};
    rest.remove_prefix(macro.name.size());
    if (const auto close = rest.find(')');
        starts_with(rest, "(") && close != std::string_view::npos) {
      macro.parameters = split(rest.substr(0, close), "(,. \t");
      macro.parameters->emplace_back("__VA_ARGS__");
      rest.remove_prefix(close + 1);
    }
    macro.body = trim(rest);
    macros_.emplace(macro.name, macro);
  }
}

std::optional<std::string> ProbeCheck::unknown_probe() {
  for (bool grown = true; std::exchange(grown, false);) {
    for (const auto& [name, macro] : macros_) {
      const Probing probing = probing_of(macro);
      if (probing == Probing::plainly || probes_[name] >= probing) continue;
      probes_[name] = probing;
      grown = true;
    }
  }
  for (const auto& condition : conditions_) {
    if (probing_of({.body = condition}) == Probing::for_unknown_name) return condition;
  }
  return std::nullopt;
}

ProbeCheck::Probing ProbeCheck::probing_of(const Macro& macro) const {
  const std::string_view body = macro.body;
  Probing worst = Probing::plainly;
  for (const auto& [name, probing] : probes_) {
    for (auto at = body.find(name); at != std::string_view::npos; at = body.find(name, at + 1)) {
      if ((at > 0 && is_word_character(body[at - 1])) || first_word(body.substr(at)) != name ||
          follows_defined(body.substr(0, at)))
        continue;
      if (probing == Probing::for_unknown_name) return probing;
      const std::string_view call = trim(body.substr(at + name.size()));
      const std::string_view argument =
          starts_with(call, "(") ? trim(call.substr(1, call.find(')') - 1)) : "";
      const Strings parameters = macro.parameters.value_or(Strings());
      // In a condition of its own, the compiler expands no macro between < and >.
      const bool verbatim =
          macro.name.empty() && starts_with(name, "__has_") && starts_with(argument, "<");
      if (argument.empty() || has(parameters, argument)) {
        worst = Probing::for_its_argument;
      } else if (!verbatim && !is_written_out(argument, parameters)) {
        return Probing::for_unknown_name;
      }
    }
  }
  return worst;
}

/// Whether it is "name", <name> with no macro in it, or a macro that stands for one of those.
bool ProbeCheck::is_written_out(std::string_view name, const Strings& parameters) const {
  const auto is_macro = [&](std::string_view word) {
    const auto found = macros_.find(word);
    return has(parameters, word) || (found != macros_.end() && !found->second.parameters);
  };
  const auto is_literal = [&](std::string_view text) {
    return starts_with(text, "\"") ||
           (starts_with(text, "<") &&
            std::ranges::none_of(pieces(text.substr(0, text.find('>')), "<./-+ "), is_macro));
  };
  const auto [first, end] = macros_.equal_range(name);
  return first_word(name) != name ? is_literal(name)
                                  : std::all_of(first, end, [&](const auto& one) {
                                      return is_literal(one.second.body);
                                    });
}

}  // namespace cudaop::core
