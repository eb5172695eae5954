#include <gmock/gmock.h>

#include <random>

#include "inspect/kernel_ops.hpp"
#include "plan/kernel.hpp"

namespace cudaop::core {
namespace {

std::string with_edits(std::string text, std::mt19937& dice) {
  constexpr std::string_view marks = "[]{}, E\n#</*\\9";
  for (auto edits = dice() % 4; edits > 0; --edits)
    text.replace(dice() % text.size(), dice() % 9, dice() % 2, marks[dice() % marks.size()]);
  return text;
}

TEST(KernelOps, AreReadFromAnyText) {
  const std::string ptx =
      ".global .align 1 .b8 _ZZ19cudaop_registrationPvE11cudaop_text[3] = {97, 98};\n"
      ".global .align 4 .b8 _ZZ19cudaop_registrationPvE12cudaop_types[4] = {3, 0, 8};\n"
      ".global .align 8 .u64 _ZZ19cudaop_registrationPvE14cudaop_kernels[2] = {_Z1k, l};\n";
  const auto ops = read_kernel_ops(ptx);
  ASSERT_EQ(ops.size(), 1);
  EXPECT_EQ(ops[0].text, "ab");
  EXPECT_THAT(ops[0].types, testing::ElementsAre(3, 0, 8, 0));
  EXPECT_THAT(ops[0].kernels, testing::ElementsAre("_Z1k", "l"));
  std::mt19937 dice(1);
  for (int i = 0; i < 5000; ++i) EXPECT_LE(read_kernel_ops(with_edits(ptx, dice)).size(), 3);
}

TEST(KernelOps, UseVariablesOnlyIfAnInstructionNamesOne) {
  const std::string head =
      ".global .align 4 .u32 size = 8;\n.global .align 1 .b8 $str[2] = {97};\n";
  const std::string using_one = head + "\tld.global.u32 \t%r1, [size+4];\n";
  EXPECT_TRUE(uses_variables(using_one));
  EXPECT_FALSE(uses_variables(head + "\tmov.u64 \t%rd1, $str;\n\tld.param.u32 %r1, [k_size];\n"));
  std::mt19937 dice(1);
  for (int i = 0; i < 5000; ++i) {
    const std::string edited = with_edits(using_one, dice);
    EXPECT_TRUE(!uses_variables(edited) || contains(edited, "global") || contains(edited, "const"));
  }
}

TEST(HeavyStart, IsWholeLinesWithNoCode) {
  const std::string start = "// A.\n#include <a.h>\r\n\n#include <cub/cub.cuh>\n";
  const std::string code = start + "\nint code;\n#include <cute/tensor.hpp>\n";
  EXPECT_EQ(heavy_start_of(code), start);
  EXPECT_EQ(heavy_start_of("#define A\n" + code), "");
  std::mt19937 dice(1);
  for (int i = 0; i < 5000; ++i) {
    const std::string edited = with_edits(code, dice);
    const std::string found = heavy_start_of(edited);
    EXPECT_TRUE(starts_with(edited, found) && (found.empty() || found.back() == '\n'));
    EXPECT_FALSE(contains(found, "\nint code"));
  }
}

}  // namespace
}  // namespace cudaop::core
