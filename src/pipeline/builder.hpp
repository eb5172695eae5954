#pragma once

#include <functional>

#include "cache/store.hpp"
#include "command/command.hpp"
#include "pipeline/held_entries.hpp"
#include "run/executed.hpp"

namespace cudaop::core {

/// Gets the outputs of planned commands: from the cache, or by running them once among all who ask.
class Builder {
 public:
  struct Rules {
    Store::Use use = Store::Use::copy_out;
    bool forbid_compiling = false;
    /// ccache or the like, with its arguments. The default is CUDAOP_LAUNCHER.
    Strings launcher = {};
  };

  /// With CUDAOP_NO_CACHE, the files last only as long as the builder.
  struct Result {
    Entry entry;
    bool built = false;
    /// False if it has inputs that the cache cannot follow.
    bool reusable = true;
  };

  Builder(Rules rules, const Context& context);

  const Context& context() const { return context_; }
  bool may_compile() const { return !rules_.forbid_compiling; }

  // `on_start` is called before a tool runs. These are safe to call from several threads.
  using OnStart = std::function<void()>;
  Result obtain(const Compile& compile, const OnStart& on_start = {}) const;
  Result obtain(Link link, const OnStart& on_start = {}) const;
  Result obtain(const KernelCompile& kernel) const;

  /// Copies a result to where a build system wants it, with what the tool printed.
  void deliver(const Result& result, const Path& output) const;

  /// How long the compile took the last time, or is taken to last.
  std::int64_t expected_milliseconds(const Compile& compile) const;
  /// Whether a result was pruned or cleared in the moment before it was safe.
  bool has_lost_a_result() const { return held_.has_lost_one(); }

 private:
  struct Task;
  Result obtain(const Task& task, const OnStart& on_start) const;
  std::optional<Result> take(const Task& task, std::optional<Entry> entry, bool built) const;
  /// Nothing if an input or the cache may have changed meanwhile, which `unsettled` then names.
  std::optional<Result> build(const Task& task, const Key& key, const Miss& why,
                              Sightings& sightings, std::string& unsettled) const;

  Rules rules_;
  const Context& context_;
  Store store_;
  mutable HeldEntries held_;
};

/// `given`, else CUDAOP_LAUNCHER.
Strings chosen_launcher(const Strings& given, const Context& context);

}  // namespace cudaop::core
