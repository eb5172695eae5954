#include <gmock/gmock.h>

#include "arch/arch_list.hpp"
#include "base/json.hpp"
#include "cache/include_scan.hpp"
#include "cache/prune.hpp"
#include "command/depfile.hpp"
#include "discover/nvcc.hpp"
#include "model/recipe_json.hpp"
#include "random_text.hpp"

namespace cudaop::core {
namespace {

using testing::ElementsAre;

TEST(Shell, QuotedWordsComeBack) {
  Dice dice(1);
  for (int i = 0; i < 5000; ++i) {
    const Strings words = {dice.text(awkward, 8), dice.text(awkward, 8)};
    ASSERT_EQ(shell_words(shell_line(words)), words);
  }
}

TEST(Version, ReadsTheStartOfTheText) {
  EXPECT_EQ(parse_version("2.11.0+cu130"), (Version{2, 11, 0}));
  EXPECT_EQ(parse_version("13."), (Version{13, 0, 0}));
  EXPECT_EQ(parse_version("-1"), std::nullopt);
  EXPECT_EQ(parse_version("99999999999999"), std::nullopt);
  Dice dice(2);
  for (int i = 0; i < 5000; ++i) {
    const auto version = parse_version(dice.text("0123456789..-a", 14));
    ASSERT_TRUE(!version || parse_version(to_string(*version)) == version);
  }
}

TEST(ArchList, PrintedListsComeBack) {
  Dice dice(3);
  for (int i = 0; i < 2000; ++i) {
    Targets targets;
    for (auto count = dice.below(5) + 1; count > 0; --count) {
      const Arch arch{static_cast<int>(35 + dice.below(120)),
                      dice.pick(std::string_view("\0\0af", 4))};
      targets.push_back({arch, dice.one_in(3) ? Code::ptx : Code::machine});
    }
    sort_unique(targets);
    ASSERT_EQ(
        parse_arch_list(join(cmake_names(targets), dice.pick(Strings{";", " ", ",", " ;\r\n"})))
            .targets,
        targets);
  }
}

TEST(ArchList, NoEntryIsDroppedQuietly) {
  Dice dice(4);
  for (int i = 0; i < 20000; ++i) {
    const std::string entry = dice.text("0189..afsm_+-PTX", 7) + dice.pick(std::string_view("09a"));
    const ArchList list = parse_arch_list(entry);
    ASSERT_EQ(list.unusable, list.empty() ? Strings{entry} : Strings{});
  }
}

TEST(ArchList, ABareNumberFollowsTheDialect) {
  EXPECT_THAT(cmake_names(parse_arch_list("90").targets), ElementsAre("90-real", "90-virtual"));
  EXPECT_THAT(cmake_names(parse_arch_list("90", Dialect::torch).targets), ElementsAre("90-real"));
}

TEST(Arch, WhatRunsOnWhat) {
  const auto runs = [](const char* list, int gpu) {
    return runs_on(parse_arch_list(list).targets.at(0), {gpu});
  };
  EXPECT_TRUE(runs("sm_80", 89));
  EXPECT_FALSE(runs("sm_86", 80));
  EXPECT_FALSE(runs("sm_80", 87));
  EXPECT_FALSE(runs("sm_87", 89));
  EXPECT_FALSE(runs("sm_80", 90));
  EXPECT_TRUE(runs("compute_80", 120));
  EXPECT_FALSE(runs("compute_90a", 100));
  EXPECT_FALSE(runs("sm_100a", 103));
  EXPECT_TRUE(runs("sm_100f", 103));
  EXPECT_FALSE(runs("compute_100f", 120));
  EXPECT_TRUE(runs("sm_101", 110));
}

TEST(Depfile, WrittenPathsComeBack) {
  Dice dice(5);
  for (int i = 0; i < 5000; ++i) {
    const Paths paths = {"/" + dice.text(awkward, 8) + "h", "/" + dice.text(awkward, 8) + "h"};
    const std::string text = format_depfile("op.o", paths);
    ASSERT_EQ(parse_depfile(text), paths) << text;
    ASSERT_EQ(parse_depfile(replace_all(text, "\n", "\r\n")), paths) << text;
  }
}

TEST(Depfile, NvccEscapesOnlySpaces) {
  EXPECT_THAT(parse_nvcc_depfile("a.o : /a\\ b/$x.cu \\\n    /c#d.h\n"),
              ElementsAre("/a b/$x.cu", "/c#d.h"));
}

TEST(NvccHelp, OnlyAllowedValuesCount) {
  const auto found = architectures_in_help(
      "such as 'sm_20'.\nAllowed values for this option:  'all','sm_100f',\r\n 'sm_75'.");
  EXPECT_THAT(found, ElementsAre(Arch{75}, Arch{100, 'f'}));
}

TEST(IncludeScan, FindsEveryNameAmidNoise) {
  Dice dice(8);
  const Strings forms = {"#include <N>", "  #  include\"N\"", "#include_next <N>",
                         "#if __has_include( \"N\" )", "#include \\\n <N>"};
  for (int i = 0; i < 3000; ++i) {
    const std::string name = "h" + dice.text("ab/. ", 6);
    const std::string source = dice.text(awkward, 30) + "\r\n" +
                               replace_all(dice.pick(forms), "N", name) + "\n" +
                               dice.text(awkward, 30);
    const IncludeScan scan = scan_includes(source);
    ASSERT_EQ(scan.names.size(), 1U) << source;
    ASSERT_EQ(scan.names[0].text, name);
  }
  EXPECT_TRUE(scan_includes("#include HEADER\n").computed);
}

TEST(IncludeScan, FindsNamesInMacrosAmidNoise) {
  Dice dice(11);
  const Strings forms = {"#if HAS(<N>)", "# elif A && HAS( \"N\" )", "#define H <N>",
                         "#define H N",  "#if HAS(TEXT(N))",         "#define H \\\r\n \"N\""};
  for (int i = 0; i < 3000; ++i) {
    const std::string name = dice.text("ab/-", 6) + ".h";
    const std::string source = dice.text(awkward, 30) + "\n#if A < B\n" +
                               replace_all(dice.pick(forms), "N", name) + "\nf(\"a.h\");" +
                               dice.text(awkward, 30);
    const auto names = header_names_in_macros(source);
    ASSERT_EQ(names.size(), 1U) << source;
    ASSERT_EQ(names[0].text, name);
  }
}

TEST(IncludeScan, FindsTheNamesOfLineDirectivesAmidNoise) {
  Dice dice(12);
  const Strings forms = {"#line 7 \"N\"", " # 1 \"N\" 3", "#\tline 1\t\"N\" // \"other\""};
  for (int i = 0; i < 3000; ++i) {
    const std::string name = dice.text("ab/. #", 6) + "j2";
    const std::string source = dice.text("ab \"'", 30) + "\r\n#include \"a.h\"\n" +
                               replace_all(dice.pick(forms), "N", name) + "\n" +
                               dice.text("ab \"'", 30);
    ASSERT_THAT(names_in_line_directives(source), ElementsAre(name)) << source;
  }
}

TEST(Size, Units) {
  EXPECT_EQ(parse_size(" 1.5 GiB"), std::int64_t{3} << 29);
  EXPECT_EQ(parse_size("500m"), std::int64_t{500} << 20);
  Dice dice(9);
  const Strings units = {"", "k", "M", "g", "T"};
  for (int i = 0; i < 5000; ++i) {
    const auto count = static_cast<std::int64_t>(1 + dice.below(9999));
    const std::size_t power = dice.below(units.size());
    const std::string text = std::to_string(count) + dice.text(" ", 1) + units[power] +
                             dice.pick(Strings{"", "B", power == 0 ? "b" : "iB"});
    ASSERT_EQ(parse_size(text), count << (10 * power)) << text;
    std::string spoiled = text;
    spoiled.insert(dice.below(text.size() + 1), 1, dice.pick(std::string_view("-x,e")));
    ASSERT_EQ(parse_size(spoiled), std::nullopt) << spoiled;
  }
  for (const char* text : {"", "G", "0", "0.1", "1.2.3G", "99999999T"})
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
}

TEST(Recipe, ComesBackFromJson) {
  Dice dice(10);
  for (int i = 0; i < 300; ++i) {
    Recipe recipe;
    recipe.name = "op";
    recipe.sources = {{"/a" + dice.text("b $,", 5) + ".cu", dice.one_in(2) ? "9.0a" : ""}};
    recipe.definitions = {"V=" + dice.text(awkward.substr(0, awkward.size() - 2), 9)};
    recipe.separable = dice.one_in(2);
    recipe.cudart = static_cast<Cudart>(dice.below(3));
    const Json json = recipe_to_json(recipe);
    ASSERT_EQ(recipe_to_json(recipe_from_json(Json::parse(to_text(json)), "/recipe.json")), json);
  }
}

}  // namespace
}  // namespace cudaop::core
