#include "trim/trim.hpp"

#include <gmock/gmock.h>

#include "random_text.hpp"

namespace cudaop::core {
namespace {

using testing::HasSubstr;
using testing::Not;

std::variant<std::string, Untrimmed> trim_with(const std::string& header, const std::string& source,
                                               Bodies bodies = Bodies::guessed) {
  const auto origin_of = [](std::string_view file) {
    return file == "torch.h" ? Origin::torch : Origin::user;
  };
  const std::string text = "# 1 \"torch.h\" 3\n" + header + "\n# 1 \"op.cpp\"\n" + source;
  return trim_headers(text, origin_of, bodies);
}

std::string trimmed_text(const std::string& header, const std::string& source,
                         Bodies bodies = Bodies::guessed) {
  return std::get<std::string>(trim_with(header, source, bodies));
}

TEST(Trim, OnlyWhatALookupCanFindStays) {
  const std::string text = trimmed_text(
      "namespace a { struct T { int used(); int idle(); }; inline T make() { return {}; }\n"
      "inline int spare() { return 1; } } namespace b { int make(char); }",
      "int x = a::make().used();");
  EXPECT_THAT(text, HasSubstr("int used();"));
  EXPECT_THAT(text, HasSubstr("return {};"));
  for (const char* gone : {"idle", "spare", "make(char)"}) EXPECT_THAT(text, Not(HasSubstr(gone)));
}

TEST(Trim, AFunctionThatSeemsNotToRunLosesOnlyItsBody) {
  const std::string header = "inline int f(int) { return 1; } inline int f(int, int) { return 2; }";
  const std::string guessed = trimmed_text(header, "int x = f(0);");
  EXPECT_THAT(guessed, HasSubstr("return 1;"));
  EXPECT_THAT(guessed, HasSubstr("f(int, int) {" + lost_body("f")));
  EXPECT_THAT(trimmed_text(header, "int x = f(0);", Bodies::all), HasSubstr("return 2;"));
}

TEST(Trim, APragmaGoesOnlyWithWhatItIsAbout) {
  const std::string text = trimmed_text(
      "#pragma pack(1)\ninline void f() {\n#pragma unroll\nfor (;;) {} }\nstruct S {};", "S s;");
  EXPECT_THAT(text, HasSubstr("#pragma pack(1)"));
  EXPECT_THAT(text, Not(HasSubstr("unroll")));
}

TEST(Trim, SomeTextsAreLeftAlone) {
  const auto why = [](const std::string& header, const std::string& source) {
    return std::get<Untrimmed>(trim_with(header, source));
  };
  EXPECT_EQ(why("", "int x;"), Untrimmed::no_torch);
  EXPECT_EQ(why("int y;", "int x = (1];"), Untrimmed::unreadable);
  EXPECT_EQ(why("template <class T> struct S { T t; };", "template struct S<int>;"),
            Untrimmed::explicit_instantiation);
  EXPECT_EQ(why("int y;", "std::source_location here;"), Untrimmed::source_location);
  std::string deep;
  for (int i = 0; i < 10'000; ++i) deep += "namespace a {";
  EXPECT_EQ(why(deep + std::string(10'000, '}'), ""), Untrimmed::unreadable);
}

std::string random_code(Dice& dice, int depth) {
  const Strings words = split(
      "a b c T ; ; ; , :: < > = * & ~ : . -> ... 1 \"}\" '{' R\"(\n)\" \n template struct enum "
      "class "
      "namespace using inline static friend virtual operator typedef extern \"C\" auto constexpr "
      "requires public __attribute__ decltype",
      " ");
  std::string code;
  for (std::size_t count = dice.below(depth == 0 ? 40 : 8); count > 0; --count) {
    const std::string brackets = dice.pick(Strings{"()", "()", "{}", "{}", "[]"});
    code += depth < 3 && dice.one_in(5) ? brackets[0] + random_code(dice, depth + 1) + brackets[1]
                                        : dice.pick(words) + " ";
  }
  return code;
}

TEST(Trim, AnyTextKeepsItsLinesAndAllThatIsTheUsers) {
  Dice dice(28);
  int trimmed = 0;
  for (int round = 0; round < 1500; ++round) {
    const std::string header = "int y;" + random_code(dice, 0);
    const std::string source = random_code(dice, 0);
    const auto result = trim_with(header, source);
    const auto* text = std::get_if<std::string>(&result);
    if (text == nullptr) continue;
    ++trimmed;
    ASSERT_EQ(std::ranges::count(*text, '\n'), std::ranges::count(header + source, '\n') + 3)
        << header;
    ASSERT_THAT(*text, testing::EndsWith("\n# 1 \"op.cpp\"\n" + source)) << header;
  }
  EXPECT_GT(trimmed, 1400);
}

}  // namespace
}  // namespace cudaop::core
