#include <gmock/gmock.h>

#include "base/files.hpp"
#include "random_text.hpp"
#include "read_library.hpp"

namespace cudaop::core {
namespace {

const Path fixture = CUDAOP_FIXTURES "/format-1/cuda13/libanswer.so";

TEST(Library, EveryTruncationIsRefused) {
  const std::string whole = read_file(fixture).value();
  ASSERT_TRUE(read_library(whole));
  for (std::size_t size = 0; size < whole.size(); size += 37)
    ASSERT_FALSE(read_library(whole.substr(0, size))) << size;
}

TEST(Library, DamageIsReadOrRefused) {
  const std::string whole = read_file(fixture).value();
  const std::size_t fatbin = ElfFile(fixture).section_named(".nv_fatbin")->offset;
  Dice dice(11);
  int refused = 0;
  for (int i = 0; i < 20000; ++i) {
    std::string bytes = whole;
    for (auto count = 1 + dice.below(4); count > 0; --count) {
      const std::size_t at =
          dice.pick(std::vector{dice.below(64), fatbin + dice.below(100),
                                whole.size() - 1 - dice.below(2400), dice.below(whole.size())});
      bytes[at] = dice.one_in(3) ? '\xFF' : static_cast<char>(dice.below(256));
    }
    refused += read_library(bytes) ? 0 : 1;
  }
  EXPECT_THAT(refused, testing::AllOf(testing::Gt(2000), testing::Lt(18000)));
}

}  // namespace
}  // namespace cudaop::core
