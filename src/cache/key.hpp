#pragma once

#include "cache/cache.hpp"
#include "command/step.hpp"

namespace cudaop::core {

/// What is known of a step before it runs; docs/cache.md lists it. The headers and libraries that
/// it turns out to read are checked against each entry's record.
struct Key {
  std::string inputs;
  std::string toolchain;
  std::string options;
  std::string environment;

  std::string hash() const;
};

/// Throws if an input cannot be read.
Key key_of(const Step& step, const std::string& output_name);

/// Remembers the key of a step that was just built.
void note_key(const Cache& cache, const std::string& label, const Key& key);

/// Says which parts of the key differ from the one noted last for a file of the same name.
std::string explain_new_key(const Cache& cache, const Step& step, const std::string& label,
                            const Key& key);

}  // namespace cudaop::core
