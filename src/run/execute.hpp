#pragma once

#include "cache/costs.hpp"
#include "cache/inputs.hpp"
#include "plan/invocation.hpp"

namespace cudaop::core {

/// How a step is to run.
struct Execution {
  /// For temporary files, and for the output of a planned step. Every compiler can name it. If it
  /// is empty, the step runs in its own words and nothing is added to them.
  Path scratch = {};
  /// ccache or the like, for a compile.
  Strings launcher = {};
  /// Where passes and costs are kept; null for nowhere.
  const Cache* cache = nullptr;
  /// Whether to find out which files the step reads.
  bool lists_inputs = true;
  /// See `Process`.
  bool in_our_place = false;
};

/// A tool that has run.
struct Executed {
  Outcome outcome;
  Cost cost = {};
  /// Known only after a success.
  ReadFiles read = {};
  Path output = {};
  /// Why the result must not be reused, if so.
  std::optional<Verdict> doubt = {};
};

/// Runs the step's tool as one or more jobs of the budget. Its failure is returned, not thrown. A
/// step that somebody else wrote leaves no file that the tool alone would not.
Executed execute(const Step& step, const Execution& how, const Context& context);

/// The form in which a planned compile starts under `launcher`, which may be empty.
Invocation invocation_of(const Compile& compile, const Strings& launcher);

}  // namespace cudaop::core
