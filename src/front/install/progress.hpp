#pragma once

#include <chrono>

#include "front/view/journal.hpp"

namespace cudaop::core {

/// The steps of a Ninja build, as its last "[3/72]" has them.
struct NinjaSteps {
  int done = 0;
  int all = 0;
};
NinjaSteps last_ninja_steps(std::string_view output);

/// "12 files done, 2 running (a.cu, b.cu), 58 waiting, about 9 min left". The time is told once a
/// few files have been compiled in `seconds`.
std::string describe_progress(const Journal& journal, NinjaSteps steps, std::int64_t seconds);

/// Shows how far a build is: on a terminal in one line that is rewritten, and else in a line now
/// and then.
class BuildProgress {
 public:
  BuildProgress(Path journal, Path output, const Log& log);
  ~BuildProgress();
  BuildProgress(const BuildProgress&) = delete;
  BuildProgress& operator=(const BuildProgress&) = delete;

  /// May be called at any rate.
  void update();

 private:
  using Clock = std::chrono::steady_clock;
  void clear_line();

  Path journal_;
  Path output_;
  const Log& log_;
  Clock::time_point looked_ = Clock::now();
  Clock::time_point shown_ = Clock::now();
  /// Until the first compile starts, this moves along with the clock.
  Clock::time_point started_ = Clock::now();
  std::string line_;
};

}  // namespace cudaop::core
