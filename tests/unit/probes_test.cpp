#include "cache/probes.hpp"

#include <gmock/gmock.h>

#include <random>

namespace cudaop::core {
namespace {

bool is_unknown(const std::string& text) {
  ProbeCheck check;
  check.add(text);
  return check.unknown_probe().has_value();
}

TEST(Probes, NamesThatAreWrittenOut) {
  EXPECT_FALSE(is_unknown("#if __has_include(<a.h>) && __has_include(\"b.h\")\n#endif\n"));
  EXPECT_FALSE(is_unknown("#define HAS(x) __has_include(x)\n#if HAS(<a.h>)\n#endif\n"));
  EXPECT_FALSE(is_unknown("#if defined(__has_include)\n#endif\n"));
}

TEST(Probes, NamesThatMacrosPutTogether) {
  const std::string text = "#define TEXT(x) #x\n";
  EXPECT_TRUE(is_unknown(text + "#if __has_include(TEXT(GPU.h))\n#endif\n"));
  EXPECT_TRUE(is_unknown(text + "#define HAS(x) __has_include(TEXT(x))\n#if HAS(a)\n#endif\n"));
}

TEST(Probes, OtherDirectivesNeverHideOne) {
  const Strings pieces = {"#define ", "#if ", "\n", "(", ")", ",", "A", "B", " ", "#", "<", "\""};
  std::mt19937 random(1);
  for (int turn = 0; turn < 2000; ++turn) {
    std::string noise;
    for (auto count = random() % 20; count > 0; --count) noise += pieces[random() % pieces.size()];
    EXPECT_FALSE(is_unknown(noise)) << noise;
    EXPECT_TRUE(is_unknown(noise + "\n#define TEXT(x) #x\n#if __has_include(TEXT(a))\n")) << noise;
  }
}

}  // namespace
}  // namespace cudaop::core
