#include "front/cmake/kept_environment.hpp"

#include "base/files.hpp"

namespace cudaop::core {
namespace {

using Variables = std::map<std::string, std::string>;

/// The variables that choose something, by what they choose.
std::map<Role, Strings> variables_by_matter() {
  const std::map<Role, Role> same_matter = {{Role::root_hint, Role::root_order},
                                            {Role::nvcc_order, Role::root_order},
                                            {Role::compiler_hint, Role::compiler_order},
                                            {Role::arch_hint, Role::arch_order}};
  std::map<Role, Strings> matters = {{Role::python, {"VIRTUAL_ENV", "CONDA_PREFIX"}}};
  for (const auto& known : known_settings()) {
    if (!known.in_environment() || known.role == Role::other) continue;
    matters[same_matter.contains(known.role) ? same_matter.at(known.role) : known.role]
        .emplace_back(known.name);
  }
  return matters;
}

Variables kept_in(const Path& file) {
  Variables kept;
  const Strings words = split(read_file(file).value_or(""), {"\0", 1});
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) kept[words[i]] = words[i + 1];
  return kept;
}

}  // namespace

void keep_choices(const Path& file, const Environment& environment) {
  const Environment earlier{kept_in(file)};
  Strings words;
  for (const auto& [matter, names] : variables_by_matter()) {
    const bool chosen_anew = std::ranges::any_of(names, [&](const std::string& name) {
      return environment.get(name) && environment.get(name) != earlier.get(name);
    });
    for (const auto& name : names) {
      const auto value =
          (chosen_anew || environment.variables.contains(name) ? environment : earlier).get(name);
      if (value) append(words, {name, *value});
    }
  }
  update_file(file, join(words, {"\0", 1}));
}

Settings restore_choices(const Path& file, Environment& environment) {
  Settings restored;
  for (const auto& [name, value] : kept_in(file)) {
    if (environment.variables.emplace(name, value).second) restored.push_back({name, value});
  }
  return restored;
}

}  // namespace cudaop::core
