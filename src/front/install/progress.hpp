#pragma once

#include <chrono>
#include <functional>

#include "front/view/journal.hpp"

namespace cudaop::core {

/// The steps of a Ninja build, as its last "[3/72]" has them.
struct NinjaSteps {
  int done = 0;
  int all = 0;
};
NinjaSteps last_ninja_steps(std::string_view output);

/// "12 files done, 2 running, 58 waiting, about 9 min left: a.cu b.cu". The time is told once a few
/// files have been compiled, the last of them `seconds` after the start.
std::string describe_progress(const Journal& journal, NinjaSteps steps, std::int64_t seconds);

/// Shows how far a build is: on a terminal in one line that is rewritten, and else in a line now
/// and then.
class BuildProgress {
 public:
  /// `say` gets the notes that the build's compilers have made so far.
  BuildProgress(Path journal, Path output, std::function<void(const Strings&)> say);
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
  std::function<void(const Strings&)> say_;
  Clock::time_point looked_ = Clock::now();
  Clock::time_point shown_ = Clock::now();
  /// Until the first compile starts, this moves along with the clock.
  Clock::time_point started_ = Clock::now();
  /// How many files were compiled at the last look, and how long they took.
  std::size_t compiled_ = 0;
  std::int64_t seconds_ = 0;
  std::string line_;
};

}  // namespace cudaop::core
