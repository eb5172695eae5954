#pragma once

#include <map>
#include <optional>

#include "base/text.hpp"

namespace cudaop::core {

/// Finds a __has_include whose name is put together by macros, so that no scan can tell which file
/// it asks for. It looks at all directives of a compile, whatever their conditions.
class ProbeCheck {
 public:
  /// `text` has no continued lines.
  void add(std::string_view text);

  /// The first condition with such a probe, if there is one.
  std::optional<std::string> unknown_probe();

 private:
  struct Macro {
    std::string name;
    /// None for a macro without parentheses.
    std::optional<Strings> parameters;
    std::string body;
  };
  /// What a macro's body or a condition does. Each is worse than the one before.
  enum class Probing { plainly, for_its_argument, for_unknown_name };

  Probing probing_of(const Macro& macro) const;
  bool is_written_out(std::string_view name, const Strings& parameters) const;

  std::multimap<std::string, Macro, std::less<>> macros_;
  Strings conditions_;
  std::map<std::string, Probing> probes_ = {{"__has_include", Probing::for_its_argument},
                                            {"__has_include_next", Probing::for_its_argument}};
};

}  // namespace cudaop::core
