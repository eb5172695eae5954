#include "base/environment.hpp"

#include <unistd.h>

#include "base/log.hpp"

namespace cudaop::core {

const Environment& Environment::current() {
  static const Environment environment = [] {
    Environment result;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      const auto equals = text.find('=');
      if (equals == std::string_view::npos) continue;
      result.variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
    return result;
  }();
  return environment;
}

std::optional<std::string> Environment::get(const std::string& name) const {
  const auto found = variables.find(name);
  if (found == variables.end() || trim(found->second).empty()) return std::nullopt;
  return std::string(trim(found->second));
}

Paths Environment::paths(const std::string& name) const {
  const Strings entries = split(get(name).value_or(""), ":");
  return {entries.begin(), entries.end()};
}

bool Environment::flag(const std::string& name) const { return is_true(get(name).value_or("0")); }

std::optional<std::int64_t> Environment::positive(const std::string& name) const {
  const auto text = get(name);
  if (!text) return std::nullopt;
  const auto number = parse_integer(*text);
  if (number && *number > 0 && *number <= INT32_MAX) return number;
  log::warning(name + "=" + quote(*text) + " is ignored: it is not a positive whole number");
  return std::nullopt;
}

bool is_true(const std::string& value) {
  return !has(Strings{"0", "off", "no", "n", "false"}, lower_case(trim(value)));
}

}  // namespace cudaop::core
