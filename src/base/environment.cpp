#include "base/environment.hpp"

namespace cudaop::core {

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

bool is_true(const std::string& value) {
  return !has(Strings{"0", "off", "no", "n", "false"}, lower_case(trim(value)));
}

}  // namespace cudaop::core
