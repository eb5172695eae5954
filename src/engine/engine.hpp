#pragma once

#include "cache/store.hpp"
#include "engine/held_entries.hpp"
#include "run/execute.hpp"

namespace cudaop::core {

/// What differs between those who use the engine. The defaults are for building an op.
struct Policy {
  Store::Use use = Store::Use::copy_out;
  /// If not, a miss is an error.
  bool may_compile = true;
  /// A miss is returned as it is, with a tool that was not started.
  bool only_looks_up = false;
  /// Whether to wait while another process makes the same result.
  bool waits_for_others = true;
  /// Whether a library that leaves a symbol undefined is a failure.
  bool checks_symbols = true;
  /// The caller asked for the compiler itself. So the tool runs in our place and only once, its
  /// failure is returned and not thrown, and trouble with the cache costs only time.
  bool stands_in = false;
  /// ccache or the like, with its arguments. The default is CUDAOP_LAUNCHER.
  Strings launcher = {};
};

/// A step that is done.
struct Done {
  Outcome outcome;
  Verdict verdict;
  /// Holds the output of a planned step. With CUDAOP_NO_CACHE it lasts only as long as the engine.
  Entry entry = {};
  /// Where the entry's record of inputs starts from.
  Roots roots = {};

  bool built() const { return verdict.reason != Reason::hit; }
};

/// The one way in which a step gets done, whoever asks for it.
class Engine {
 public:
  Engine(Policy policy, const Context& context);

  const Context& context() const { return context_; }
  bool may_compile() const { return policy_.may_compile; }

  /// Looks the step up, or else runs it within the job budget, records its inputs and stores the
  /// result. `on_start` is called before a tool runs. Safe to call from several threads.
  Done run(const Step& step, const std::function<void()>& on_start = {}) const;

  /// Copies the output of a planned step to where a build wants it, with what the tool printed.
  void deliver(const Done& done, const Path& output) const;

  /// How long the compile took the last time, or is taken to last.
  std::int64_t expected_milliseconds(const Compile& compile) const;

  /// Whether a result was pruned or cleared in the moment before it was safe.
  bool has_lost_a_result() const { return held_.has_lost_one(); }

 private:
  struct Attempt;

  Key current_key(const Step& step) const;
  std::optional<Entry> look_up(Attempt& attempt) const;
  bool take(const Attempt& attempt, const std::optional<Entry>& entry) const;
  void prepare(Attempt& attempt, const Sightings& earlier) const;
  Step with_inputs_in_place(Step step) const;
  void check(const Step& step, Executed& executed) const;
  std::optional<Verdict> find_doubt(const Attempt& attempt, const Executed& executed,
                                    const RecordedInputs& inputs) const;
  Entry keep(Attempt& attempt, const Executed& executed) const;
  Entry add_to(const Store& store, Attempt& attempt, const Executed& executed,
               const std::string& inputs) const;

  Policy policy_;
  const Context& context_;
  /// Stored messages are replayed only in the style that they were printed in.
  std::string style_;
  Store store_;
  mutable HeldEntries held_;
  /// For the outputs of planned steps, once the cache has turned out to be full.
  mutable std::optional<Store> spare_;
  mutable std::once_flag spare_made_;
};

/// `given`, else CUDAOP_LAUNCHER.
Strings chosen_launcher(const Strings& given, const Context& context);

/// Runs `work`, and returns what it threw, if anything, as a reason not to cache.
std::optional<Verdict> trouble_with(const std::function<void()>& work);

}  // namespace cudaop::core
