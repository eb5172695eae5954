#include <gmock/gmock.h>

#include "base/error.hpp"
#include "command/nvcc_text.hpp"
#include "command/parse_options.hpp"
#include "command/render.hpp"
#include "in_memory.hpp"
#include "random_text.hpp"

namespace cudaop::core {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Compile compile_of(const std::string& line, const Files& files = {},
                   const Environment& environment = {}) {
  Compile compile = std::get<Compile>(parsed(line, files, environment));
  EXPECT_FALSE(compile.doubt) << line;
  return compile;
}

/// Why the line is not cached.
Verdict doubt_about(const std::string& line, const Files& files = {}) {
  const auto step = parsed(line, files);
  if (const auto* compile = std::get_if<Compile>(&step)) return compile->doubt.value();
  const auto* link = std::get_if<Link>(&step);
  return link != nullptr ? link->why_uncached : std::get<Verdict>(step);
}

Strings values_in(const std::string& line, Meaning meaning, const Files& files = {}) {
  return values_of(compile_of(line, files).options, meaning);
}

TEST(Command, ACompilerIsKnownByItsName) {
  EXPECT_EQ(tool_named("/cuda/bin/nvcc"), Tool::nvcc);
  for (const char* name : {"cc", "g++-12", "clang++-17", "x86_64-conda-linux-gnu-c++"})
    EXPECT_EQ(tool_named(name), Tool::host) << name;
  for (const char* name : {"gcc-ar", "clang-tidy", "ccache", "hipcc", "12", "-", ""})
    EXPECT_EQ(tool_named(name), std::nullopt) << name;
}

TEST(Command, TheFieldsAreTakenOutOfTheOptions) {
  const Compile compile = compile_of("nvcc -MD -MF a/op.d -c -c src/op.cu -O3 -o=a/op.o");
  EXPECT_EQ(compile.source, "src/op.cu");
  EXPECT_EQ(compile.output, "a/op.o");
  EXPECT_EQ(compile.language, Language::cuda);
  EXPECT_EQ(compile.depfile.value().file, "a/op.d");
  EXPECT_THAT(spell(Tool::nvcc, compile.options), ElementsAre("-O3"));
}

TEST(Command, UnnamedFilesAreNamedAsTheCompilerNamesThem) {
  EXPECT_EQ(compile_of("nvcc -ptx src/op.cu").output, "op.ptx");
  EXPECT_EQ(compile_of("gcc -S src/a.b.c").output, "a.b.s");
  const Compile compile = compile_of("gcc -MMD --coverage -gsplit-dwarf -c op.c -o out/a.b.o");
  EXPECT_EQ(compile.depfile.value().file, "out/a.b.d");
  EXPECT_FALSE(compile.depfile.value().system_headers);
  EXPECT_THAT(side_files(compile), ElementsAre("out/a.b.gcno", "out/a.b.dwo"));
}

TEST(Command, AValueIsNeverTakenForAnOption) {
  EXPECT_THAT(values_in("nvcc -Xptxas -O1 -c op.cu", Meaning::optimisation), IsEmpty());
  EXPECT_THAT(values_in("gcc -MD -MT -Iinc -c op.c", Meaning::include_dir), IsEmpty());
  EXPECT_EQ(compile_of("gcc -Xlinker -o -Xlinker x -c op.c").output, "op.o");
  EXPECT_EQ(compile_of("gcc -include other.c -c op.c").source, "op.c");
}

TEST(Command, NvccsListsAreSplitAsNvccSplitsThem) {
  EXPECT_THAT(values_in(R"(nvcc -DA=1,B '-DC=x\,y' '-DD="x,y"' -c op.cu)", Meaning::macro),
              ElementsAre("A=1", "B", "C=x,y", "D=\"x,y\""));
  EXPECT_THAT(
      values_in("nvcc -I=a,b --include-path c -Xcompiler -Id,-I,e -c op.cu", Meaning::include_dir),
      ElementsAre("a", "b", "c", "d", "e"));
  EXPECT_THAT(values_in("gcc -DA=1,B -c op.c", Meaning::macro), ElementsAre("A=1,B"));
}

TEST(Command, FilesOfOptionsAreReadInPlace) {
  const Files files = {{"outer", "-DB @inner\r\n-DD"},
                       {"inner", "'-DC=x y'"},
                       {"nvcc", "-DB -I\"with space\"\r\n-optf more"},
                       {"more", "-DC"}};
  EXPECT_THAT(values_in("gcc -DA @outer -DE -c op.c", Meaning::macro, files),
              ElementsAre("A", "B", "C=x y", "D", "E"));
  const std::string line = "nvcc -DA --options-file nvcc -DD -c op.cu";
  EXPECT_THAT(values_in(line, Meaning::macro, files), ElementsAre("A", "B", "C", "D"));
  EXPECT_THAT(values_in(line, Meaning::include_dir, files), ElementsAre("with space"));
}

TEST(Command, AFileThatNamesItselfIsRefusedAtOnce) {
  EXPECT_THAT(doubt_about("gcc @a -c op.c", {{"a", "@a @a @a"}}).sentence(),
              HasSubstr("nested more than"));
  EXPECT_THAT(doubt_about("nvcc -optf a -c op.cu", {{"a", "-optf a,a"}}).sentence(),
              HasSubstr("nested more than"));
}

TEST(Command, NvccsVariablesSurroundItsArguments) {
  const Environment environment{{{"NVCC_PREPEND_FLAGS", "-DA"}, {"NVCC_APPEND_FLAGS", "-DC"}}};
  EXPECT_THAT(values_of(compile_of("nvcc -DB -c op.cu", {}, environment).options, Meaning::macro),
              ElementsAre("A", "B", "C"));
  EXPECT_THAT(compile_of("gcc -c op.c", {}, environment).options, IsEmpty());
}

TEST(Command, WhatIsNotSureIsDoubted) {
  const std::map<std::string, Reason> doubts = {
      {"gcc op.c", Reason::links},
      {"nvcc -dlink a.o -o b.o", Reason::links},
      {"gcc -shared -x c -", Reason::not_one_source},
      {"gcc -c a.c b.c", Reason::not_one_source},
      {"gcc -c -E op.c", Reason::other_job},
      {"gcc -c op.c -x c++", Reason::other_language},
      {"gcc -c op.c -o", Reason::unreadable_options},
      {"gcc -c op.c @missing", Reason::unreadable_options},
      {"gcc -c op.c -fplugin=p.so", Reason::untracked_option},
      {"gcc -c op.c -DT=__TIME__", Reason::reads_clock},
      {"nvcc -c op.cu --keep", Reason::untracked_option},
      {"nvcc -c op.cu --from-the-future", Reason::unknown_option},
      {"nvcc -c op.cu -Xcompiler -MD", Reason::unknown_option},
      {"nvcc -c op.cu '-DV=$(date)'", Reason::shell_characters},
  };
  for (const auto& [line, reason] : doubts) EXPECT_EQ(doubt_about(line).reason, reason) << line;
}

TEST(Command, EverySpellingOfAnOptionIsThatOption) {
  for (const Tool tool : {Tool::nvcc, Tool::host, Tool::linker, Tool::nvrtc}) {
    for (const OptionSpec& spec : option_table(tool)) {
      const Meaning meaning = spec.meaning;
      if (meaning == Meaning::to_host || meaning == Meaning::to_linker ||
          meaning == Meaning::options_file)
        continue;
      const Options expected = {{&spec, spec.takes == Takes::nothing ? "" : "7"}};
      for (const std::string_view name : spec.names) {
        Strings words = {std::string(name)};
        if (spec.takes == Takes::joined) words[0] += "7";
        if (spec.takes != Takes::joined && spec.takes != Takes::nothing) words.emplace_back("7");
        EXPECT_TRUE(name.empty() || options_in(tool, words) == expected) << name;
      }
      EXPECT_TRUE(spec.names[0].empty() || options_in(tool, spell(tool, expected)) == expected)
          << spec.names[0];
    }
  }
}

TEST(Command, NoWordIsLostOrChanged) {
  Dice dice(13);
  for (int i = 0; i < 4000; ++i) {
    const Tool tool = dice.one_in(2) ? Tool::nvcc : Tool::host;
    Strings words;
    for (auto count = dice.below(7); count > 0; --count) {
      const auto& table = option_table(tool);
      words.push_back(std::string(dice.pick(table[dice.below(table.size())].names)) +
                      (dice.one_in(2) ? "" : dice.text(awkward, 4)));
    }
    Strings found;
    for (const auto& argument : parse_options(tool, words, Values::nvcc_lists).arguments)
      append(found, argument.words);
    ASSERT_EQ(found, words);

    words.insert(words.begin(), {"compiler", "-c", "op.cpp"});
    const auto step = step_in(parse_command_line(tool, words, {}, {}));
    const auto* compile = std::get_if<Compile>(&step);
    ASSERT_TRUE(compile == nullptr || render(*compile) == words) << shell_line(words);
  }
}

TEST(Command, ResponseFilesGiveTheWordsBack) {
  Dice dice(14);
  for (int i = 0; i < 3000; ++i) {
    const Strings words = {"a" + dice.text(awkward, 8), "b" + dice.text(awkward, 8)};
    std::string text;
    for (const auto& word : words) {
      const std::string mark = dice.pick(Strings{"", "'", "\""});
      text += mark;
      for (const char c : word)
        text += is_word_character(c) ? std::string{c} : std::string{'\\', c};
      text += mark + dice.pick(Strings{" ", "\n", "\r\n\t"});
    }
    ASSERT_EQ(response_file_words(text), words) << text;
  }
  EXPECT_THAT(response_file_words("-DA\\"), ElementsAre("-DA"));
}

TEST(Render, AnyDefinitionGetsThroughNvcc) {
  Dice dice(6);
  for (int i = 0; i < 5000; ++i) {
    const std::string text = "V=" + dice.text(awkward, 10) + "x";
    const Strings words = render(Tool::nvcc, {option(Tool::nvcc, "-D", text)});
    ASSERT_THAT(
        values_of(parse_options(Tool::nvcc, words, Values::nvcc_lists).options(), Meaning::macro),
        ElementsAre(text));
  }
}

TEST(Render, NothingActiveReachesNvccsShell) {
  Dice dice(7);
  int rendered = 0;
  for (int i = 0; i < 5000; ++i) {
    try {
      const Option one = option(Tool::nvcc, "-Xptxas", "-" + dice.text(awkward, 4));
      ASSERT_FALSE(contains_any(join(render(Tool::nvcc, {one}), " "), "$`;&|<>()'\"\\*?"));
      ++rendered;
    } catch (const Error& error) {
      ASSERT_THAT(error.cause(), HasSubstr("would hand to a shell"));
    }
  }
  EXPECT_GT(rendered, 1000);
}

TEST(Render, TheLinkersOptionsKeepTheirCommas) {
  Link link =
      link_in(line_of("g++ a.o -Wl,-rpath -Wl,/x -Xlinker -rpath -Xlinker /a,b -o lib.so -lm"));
  link.spelling.reset();
  EXPECT_EQ(shell_line(render(link)),
            "g++ -o lib.so a.o -Wl,-rpath,/x -Xlinker -rpath -Xlinker /a,b -lm");
}

}  // namespace
}  // namespace cudaop::core
