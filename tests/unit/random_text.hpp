#pragma once

#include <random>
#include <string>
#include <string_view>

namespace cudaop::core {

/// Seeded, so that a failure comes back on every run.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  std::size_t below(std::size_t limit) { return engine_() % limit; }
  bool one_in(std::size_t count) { return below(count) == 0; }

  template <typename Range>
  auto pick(const Range& range) {
    return range[below(range.size())];
  }

  std::string text(std::string_view alphabet, std::size_t longest) {
    std::string result(below(longest + 1), ' ');
    for (char& c : result) c = pick(alphabet);
    return result;
  }

 private:
  std::mt19937 engine_;
};

/// Letters, and everything that some shell, Make or nvcc gives a meaning.
constexpr std::string_view awkward = "ab1 \t'\"\\$`,;:#=()&|<>*?%\xC3\xA9";

}  // namespace cudaop::core
