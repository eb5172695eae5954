#include "command/host_command.hpp"

#include "base/files.hpp"

namespace cudaop::core {

std::optional<HostCommand> parse_host_command(const Strings& words) {
  static const Strings untracked = {"@",
                                    "-M",
                                    "-Wp,",
                                    "-fmodule",
                                    "-fdeps-",
                                    "-gsplit-dwarf",
                                    "--coverage",
                                    "-ftest-coverage",
                                    "-fprofile-",
                                    "-save-temps",
                                    "-fstack-usage",
                                    "-fdump-",
                                    "-ftime-trace",
                                    "-fcallgraph-info",
                                    "-Winvalid-pch",
                                    "-include-pch"};
  HostCommand parsed;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const bool has_value = i + 1 < words.size();
    if (word == "-o" && has_value) {
      parsed.output = words[++i];
    } else if (word == "-MF" && has_value) {
      parsed.depfile = words[++i];
    } else if (word == "-MT" && has_value) {
      parsed.depfile_target = words[++i];
    } else if (word == "-c" && i + 2 == words.size()) {
      parsed.source = absolute_path(words[++i]);
    } else if (std::any_of(untracked.begin(), untracked.end(),
                           [&](const auto& prefix) { return starts_with(word, prefix); })) {
      if (word != "-MD") return std::nullopt;
    } else {
      parsed.command.push_back(word);
    }
  }
  if (parsed.source.empty() || parsed.output.empty() || parsed.command.empty()) return std::nullopt;
  return parsed;
}

}  // namespace cudaop::core
