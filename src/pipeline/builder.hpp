#pragma once

#include <functional>

#include "cache/store.hpp"
#include "command/command.hpp"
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
  };

  Builder(Rules rules, const Context& context);

  const Context& context() const { return context_; }
  bool may_compile() const { return !rules_.forbid_compiling; }

  // `on_start` is called before a tool runs. These are safe to call from several threads.
  using OnStart = std::function<void()>;
  Result obtain(const Compile& compile, const OnStart& on_start = {}) const;
  Result obtain(const Link& link, const OnStart& on_start = {}) const;
  Result obtain(const KernelCompile& kernel) const;

 private:
  struct Job;
  Result obtain(const Job& job, const OnStart& on_start) const;

  Rules rules_;
  const Context& context_;
  Store store_;
};

/// `given`, else CUDAOP_LAUNCHER.
Strings chosen_launcher(const Strings& given, const Context& context);

/// Copies an entry's output to where a build system wants it, with what the tool printed.
void deliver(const Builder::Result& result, const Path& output);

}  // namespace cudaop::core
