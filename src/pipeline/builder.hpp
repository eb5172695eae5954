#pragma once

#include <functional>

#include "cache/cache.hpp"
#include "command/step.hpp"

namespace cudaop::core {

/// Gets the outputs of steps: from the cache, or by running them once among all who ask.
class Builder {
 public:
  struct Options {
    /// The library is loaded from the cache itself, which therefore must be usable. Otherwise the
    /// result is copied out, and a temporary folder can stand in.
    bool load_from_cache = false;
    bool forbid_compiling = false;
    /// ccache or the like, with its arguments. The default is CUDAOP_LAUNCHER.
    Strings launcher;
  };

  struct Result {
    Entry entry;
    bool built = false;
  };

  explicit Builder(Options options);

  bool may_compile() const { return !options_.forbid_compiling; }

  /// `output_name` is the file's name in the entry. `on_start` is called before a tool runs.
  /// Safe to call from several threads.
  Result obtain(const Step& step, const std::string& output_name,
                const std::function<void()>& on_start = {}) const;

 private:
  Path usable_folder();
  void prepare_for_writing() const;

  Options options_;
  std::optional<TemporaryFolder> stand_in_;
  Cache cache_;
  /// Looked into after `cache_`.
  std::vector<Cache> layers_;
};

/// Copies an entry's output to where a build system wants it, with what the tool printed.
void deliver(const Builder::Result& result, const Path& output);

}  // namespace cudaop::core
