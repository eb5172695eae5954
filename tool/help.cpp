#include "help.hpp"

namespace cudaop::core {

const CommandHelp* command_named(const std::string& name, const Help& help) {
  const auto found = std::ranges::find(help, name, [](const auto& one) { return one.use.name; });
  return found == help.end() ? nullptr : &*found;
}

namespace {

Strings names_of_commands(const Help& help) {
  Strings names;
  for (const auto& command : help) names.push_back(command.use.name);
  return names;
}

Strings long_options_of(const CommandHelp& command) {
  Strings names = {"--help"};
  for (const auto& option : command.options) {
    std::ranges::copy_if(option.names, std::back_inserter(names),
                         [](const std::string& name) { return name.starts_with("--"); });
  }
  return names;
}

std::string nearest_to(const std::string& word, const Strings& names) {
  std::string nearest;
  std::size_t least = 3;
  for (const auto& name : names) {
    const bool extends = word.size() > 3 && (name.starts_with(word) || word.starts_with(name));
    const std::size_t distance = edit_distance(word, name);
    if (const std::size_t counted = extends ? std::min<std::size_t>(distance, 2) : distance;
        counted < least) {
      least = counted;
      nearest = name;
    }
  }
  return nearest;
}

/// Those of a placeholder such as "text|json". One in capitals only describes the value.
Strings choices_of(const OptionHelp& option) {
  const std::string& text = option.placeholder;
  return contains(text, "|") && lower_case(text) == text ? split(text, "|") : Strings();
}

Strings words_that_may_follow(const Strings& words, const Help& help) {
  if (words.size() == 1)
    return words[0].starts_with('-') ? Strings{"--help", "--version"} : names_of_commands(help);
  const CommandHelp* command = command_named(words[0], help);
  const Strings before(words.begin(), words.end() - 1);
  if (command == nullptr || has(before, "--")) return {};
  for (const auto& option : command->options) {
    if (!option.placeholder.empty() && has(option.names, before.back())) return choices_of(option);
  }
  if (words.back().starts_with('-')) return long_options_of(*command);
  return words.size() == 2 ? command->use.first_words : Strings();
}

}  // namespace

const std::vector<CommandUse>& command_uses() {
  const std::string installing = "Install and share packages";
  const std::string building = "Speed up any build";
  const std::string writing = "Build and ship your own ops";
  const std::string looking = "Look into this machine";
  static const std::vector<CommandUse> uses = {
      {"install", installing, "cudaop install --arch 9.0 flash-attn"},
      {"wheel", installing, "cudaop wheel -o wheelhouse flash-attn"},
      {"matrix", installing, "cudaop matrix flash-attn --torch 2.9,2.11 --arch 9.0 -o wheelhouse"},
      {"fetch", installing, "cudaop fetch cuda-12.8 g++"},
      {"run", building, "cudaop run --arch 9.0 -- make -j"},
      {"env", building, "cudaop env --arch 9.0"},
      {"compile", building, "cudaop compile nvcc -c op.cu -o op.o"},
      {"init", writing, "cudaop init my_op"},
      {"build", writing, "cudaop build axpy axpy.cu --framework torch -o libaxpy.so"},
      {"kernel", writing, "cudaop kernel scale scale.cu --device 9.0"},
      {"bundle", writing, "cudaop bundle ops.bundle -- python job.py"},
      {"package", writing, "cudaop package build/libaxpy.so --with-sources"},
      {"packaged", writing, "cudaop packaged axpy my_package"},
      {"doctor", looking, "cudaop doctor --framework torch"},
      {"probe", looking, "cudaop probe --format json"},
      {"devices", looking, "cudaop devices"},
      {"inspect", looking, "cudaop inspect libaxpy.so --device 8.0"},
      {"cache", looking, "cudaop cache stats", {"list", "stats", "prune", "clear"}},
      {"completion", "Set up the shell", "cudaop completion bash", {"bash", "zsh"}}};
  return uses;
}

std::string suggestion_for(const Strings& words, const Help& help) {
  if (words.empty()) return "";
  const CommandHelp* command = command_named(words[0], help);
  if (command == nullptr) {
    Strings names = names_of_commands(help);
    append(names, {"--help", "--version"});
    return nearest_to(words[0], names);
  }
  const Strings known = long_options_of(*command);
  for (const auto& word : words) {
    if (word == "--") break;
    const std::string name = word.substr(0, word.find('='));
    if (name.starts_with("--") && !has(known, name)) return nearest_to(name, known);
  }
  return "";
}

Strings completions_of(const Strings& words, const Help& help) {
  if (words.empty()) return {};
  Strings found = words_that_may_follow(words, help);
  std::erase_if(found, [&](const std::string& one) { return !one.starts_with(words.back()); });
  return found;
}

}  // namespace cudaop::core
