#include <gmock/gmock.h>

#include <cudaop/detail/ops/condition.hpp>
#include <cudaop/detail/ops/signature.hpp>

#include "random_text.hpp"

namespace cudaop::core {
namespace {

bool chose_first = false;

/// Whether the condition holds. Nothing if it is refused.
std::optional<bool> holds(const std::string& condition, int64_t a, int64_t b, bool on) {
  const detail::Type types[] = {{CUDAOP_KIND_INTEGER}, {CUDAOP_KIND_INTEGER}, {CUDAOP_KIND_FLAG}};
  detail::Overload functions[2] = {};
  for (auto& function : functions) {
    function.types = types;
    function.count = 3;
    function.invoke = [](detail::Call& call) { chose_first = call.overload->test != nullptr; };
  }
  functions[0].condition = condition.c_str();
  functions[0].extras.compile_conditions = detail::compile_conditions;
  detail::Op op;
  detail::describe(op, "test::f(a, b, on)", functions, 2);
  const cudaop_argument values[] = {{nullptr, a, 0}, {nullptr, b, 0}, {nullptr, on ? 1 : 0, 0}};
  if (detail::call_op(&op, values, 3, nullptr) != nullptr) return std::nullopt;
  return chose_first;
}

#define AS_IN_C(...) EXPECT_EQ(holds(#__VA_ARGS__, a, b, on), static_cast<bool>(__VA_ARGS__))

TEST(Condition, MeansWhatItDoesInC) {
  Dice dice(1);
  for (int i = 0; i < 200; ++i) {
    const auto a = static_cast<int64_t>(dice.below(7));
    const auto b = static_cast<int64_t>(dice.below(4));
    const bool on = dice.one_in(2);
    AS_IN_C(a - b - 1 > 0);
    AS_IN_C(a + b * 2 <= 6 - a / 2 * 2);
    AS_IN_C(b != 0 && a % b == 0);
    AS_IN_C(b == 0 || a / b >= 2);
    AS_IN_C((a < 3 || on) && !(b > 1));
    AS_IN_C(!on || (a == b && a != 1));
  }
}

TEST(Condition, OfAnyTextIsAnsweredOrRefused) {
  const std::vector<std::string> words = {"a", "b",  "on", "3", "(", ")", "!",    "&&",      "||",
                                          "<", "==", "%",  "*", "-", ",", "min(", "aligned("};
  Dice dice(2);
  int answered = 0;
  for (int i = 0; i < 5000; ++i) {
    std::string text;
    for (std::size_t count = dice.below(7); count > 0; --count) text += dice.pick(words);
    answered += holds(text, 5, 2, true).has_value() ? 1 : 0;
  }
  EXPECT_GT(answered, 100);
  EXPECT_EQ(holds(std::string(200, '(') + "a" + std::string(200, ')'), 1, 1, true), std::nullopt);
}

}  // namespace
}  // namespace cudaop::core
