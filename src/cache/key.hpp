#pragma once

#include "base/context.hpp"
#include "cache/cache.hpp"
#include "cache/inputs.hpp"
#include "command/command.hpp"

namespace cudaop::core {

/// What is known of a command before it runs; docs/concepts/cache.md lists it. The headers and
/// libraries that it turns out to read are checked against each entry's record.
struct Key {
  std::string inputs;
  std::string toolchain;
  std::string options;
  std::string environment;

  Strings parts() const { return {inputs, toolchain, options, environment}; }
  std::string hash() const;
};

// Pure: the caller hashes the source or the objects.

Key key_of(const Compile& compile, const std::string& source_hash, const Context& context);
Key key_of(const KernelCompile& kernel, const std::string& source_hash, const Context& context);
Key key_of(const Link& link, const Strings& object_hashes, const Context& context);

/// Says which parts of `key` differ from those of an `earlier` one for a file of the same name.
Verdict explain_new_key(const Strings& earlier, const Key& key, const std::string& inputs_name);

/// A hash of the variables that the tool obeys in any job, and of those in `names`.
std::string hash_tool_variables(Tool tool, Strings names, const Environment& environment);

/// A hash of what shapes a compiler's messages and nothing else.
std::string message_style(const Environment& environment, std::optional<int> terminal_width);

SearchedFolders searched_folders(const Step& step, const Environment& environment);

}  // namespace cudaop::core
