#include "engine/engine.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "cache/statistics.hpp"
#include "command/depfile.hpp"
#include "in_memory.hpp"
#include "scratch.hpp"

namespace cudaop::core {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const Policy for_an_op = {};
const Policy standing_in = {.waits_for_others = false, .stands_in = true};

/// No process is started. The "compiler" joins a source and op.h, and the "linker" its inputs.
class EngineTest : public testing::Test {
 protected:
  EngineTest() {
    context.cache_folder = files / "cache";
    context.temporary_folder = context.working_folder = files.path();
    context.log.level = Log::Level::silent;
    context.run = [this](const Process& process) { return fake_tool(process); };
    files.write("src/op.c", "#include \"op.h\"\n");
    files.write("src/op.h", "one");
  }

  Outcome fake_tool(const Process& process) {
    ran.push_back(process);
    Strings words = process.command;
    if (words[0] == "ccache") words.erase(words.begin());
    const auto step = step_in(parse_command_line(Tool::host, words, {}, read_options_from_disk));
    if (const auto* link = std::get_if<Link>(&step)) {
      std::string linked;
      for (const auto& input : values_of(link->libraries, Meaning::input))
        linked += read_file(input).value();
      write_file(link->output, linked);
      return {Outcome::End::exited};
    }
    const auto& compile = std::get<Compile>(step);
    const std::string header = read_file(files / "src/op.h").value();
    if (header == "wrong") return {Outcome::End::exited, 1, "", "error: wrong\n"};
    write_file(compile.output, "object of " + header);
    if (compile.depfile)
      write_file(compile.depfile->file,
                 format_depfile("op.o", {compile.source, files / "src/op.h"}));
    if (meanwhile) meanwhile();
    return {Outcome::End::exited, 0, "", warning};
  }

  Compile given(const std::string& options = "") const {
    const std::string line = "gcc -c " + (files / "src/op.c").string() + " -o " + output.string();
    return std::get<Compile>(parsed(line + " " + options));
  }

  Compile planned(const std::string& options = "") const {
    Compile compile = given(options);
    compile.spelling.reset();
    compile.output.clear();
    return compile;
  }

  Done run(const Step& step, const Policy& policy = for_an_op) {
    return Engine(policy, context).run(step);
  }
  Reason reason_of(const Step& step, const Policy& policy = for_an_op) {
    return run(step, policy).verdict.reason;
  }

  Scratch files;
  Path output = files / "op.o";
  Context context;
  std::vector<Process> ran;
  std::function<void()> meanwhile;
  std::string warning;
};

TEST_F(EngineTest, EachMissHasItsReasonWhoeverAsks) {
  for (const bool stands_in : {false, true}) {
    context.cache_folder = files / (stands_in ? "theirs" : "ours");
    const auto reason = [&](const std::string& options) {
      return stands_in ? reason_of(given(options), standing_in) : reason_of(planned(options));
    };
    ran.clear();
    EXPECT_EQ(reason(""), Reason::never_built);
    EXPECT_EQ(reason(""), Reason::hit);
    files.write("src/op.h", stands_in ? "two" : "three");
    EXPECT_EQ(reason(""), Reason::input_changed);
    EXPECT_EQ(reason("-O2"), Reason::options_changed);
    files.write("src/op.c", stands_in ? "// a" : "// b");
    EXPECT_EQ(reason("-O2"), Reason::source_changed);
    context.environment.variables["CPATH"] += "/x";
    EXPECT_EQ(reason("-O2"), Reason::environment_changed);
    EXPECT_EQ(ran.size(), 5U);

    Statistics counted = read_statistics(Cache(context.cache_folder, context));
    EXPECT_EQ(counted.count(counted::hit), 1);
    EXPECT_EQ(counted.counts[counted::miss]["inputs"], 1);
  }
}

TEST_F(EngineTest, AHitBringsBackTheOutputTheDepfileAndTheMessages) {
  warning = "warning: odd\n";
  const Compile compile = given("-MD");
  run(compile, standing_in);
  const auto depfile = read_file(files / "op.d");
  remove_tree(output);
  remove_tree(files / "op.d");
  const Done done = run(compile, standing_in);
  EXPECT_FALSE(done.built());
  EXPECT_EQ(done.outcome.err, warning);
  EXPECT_EQ(read_file(output), "object of one");
  EXPECT_EQ(read_file(files / "op.d"), depfile.value());
}

TEST_F(EngineTest, AFailureIsThrownForAnOpAndReturnedToABuild) {
  files.write("src/op.h", "wrong");
  EXPECT_THAT([&] { run(planned()); },
              ThrowsMessage<Error>(HasSubstr("cannot build op.c: gcc exited with status 1")));
  EXPECT_EQ(run(given(), standing_in).outcome.err, "error: wrong\n");
  EXPECT_EQ(run(given(), standing_in).outcome.code, 1);
  EXPECT_EQ(ran.size(), 3U);
}

TEST_F(EngineTest, AnOpIsBuiltAgainIfAnInputChangesMeanwhile) {
  meanwhile = [&] {
    if (ran.size() == 1) files.write("src/op.h", "two");
  };
  EXPECT_EQ(read_file(run(planned()).entry.output), "object of two");
  EXPECT_EQ(ran.size(), 2U);

  meanwhile = [&] { files.write("src/op.h", std::to_string(ran.size())); };
  EXPECT_THAT([&] { run(planned("-O1")); }, ThrowsMessage<Error>(HasSubstr("keeps changing")));
}

TEST_F(EngineTest, ABuildsCompilerRunsOnceIfAnInputChangesMeanwhile) {
  meanwhile = [&] { files.write("src/op.h", "two"); };
  EXPECT_EQ(reason_of(given(), standing_in), Reason::changed_meanwhile);
  EXPECT_EQ(ran.size(), 1U);
  meanwhile = {};
  EXPECT_TRUE(run(given(), standing_in).built());
  EXPECT_EQ(read_file(output), "object of two");
}

TEST_F(EngineTest, AChangedFileOfOptionsIsNoticed) {
  const Path options = files.write("options", "-DA");
  meanwhile = [&] { files.write("options", "-DB"); };
  const Strings words = {"gcc", "@" + options.string(), "-c", (files / "src/op.c").string(),
                         "-o",  output.string()};
  const auto step = step_in(parse_command_line(Tool::host, words, {}, read_options_from_disk));
  EXPECT_EQ(reason_of(std::get<Compile>(step), standing_in), Reason::changed_meanwhile);
}

TEST_F(EngineTest, ADoubtfulCompileRunsInItsOwnWords) {
  Policy policy = standing_in;
  policy.launcher = {"ccache"};
  const Compile compile = given("-fplugin=p.so");
  EXPECT_EQ(reason_of(compile, policy), Reason::untracked_option);
  EXPECT_EQ(ran.at(0).command, compile.spelling->command);
  run(given(), policy);
  EXPECT_EQ(ran.at(1).command.at(0), "ccache");
}

TEST_F(EngineTest, WhatReadsTheClockIsNeverCached) {
  files.write("src/op.h", "__TIME__");
  EXPECT_EQ(reason_of(given(), standing_in), Reason::reads_clock);
  EXPECT_EQ(reason_of(planned()), Reason::reads_clock);
}

TEST_F(EngineTest, WhatCannotBeFollowedIsDeliveredButNeverFoundAgain) {
  files.write("src/op.h", "#pragma GCC dependency \"x\"");
  for (int i = 0; i < 2; ++i) {
    const Done done = run(planned());
    EXPECT_EQ(done.verdict.reason, Reason::time_of_file);
    EXPECT_TRUE(is_file(done.entry.output));
  }
}

TEST_F(EngineTest, ABrokenCacheCostsABuildOnlyTime) {
  run(given("-O1"), standing_in);
  remove_tree(files / "cache/v1/work");
  files.write("cache/v1/work", "");
  const Done done = run(given(), standing_in);
  EXPECT_EQ(done.verdict.reason, Reason::trouble);
  EXPECT_TRUE(done.outcome.ok());
  EXPECT_EQ(read_file(Engine({}, context).run(planned()).entry.output), "object of one");
  EXPECT_THROW(run(planned(), {.use = Store::Use::load_in_place}), Error);
}

TEST_F(EngineTest, AMissIsAnErrorWhereCompilingIsForbidden) {
  EXPECT_THAT(
      [&] { run(planned(), {.may_compile = false}); },
      ThrowsMessage<Error>(HasSubstr("(it was not built before), and compiling is forbidden")));
  run(planned());
  EXPECT_EQ(reason_of(planned(), {.may_compile = false}), Reason::hit);
}

TEST_F(EngineTest, ALinkIsKeyedByItsObjectsContents) {
  const auto link = [&] {
    const Engine engine({}, context);
    return engine.run(Link{
        .compiler = "gcc", .objects = {engine.run(planned()).entry.output}, .output = "libop.so"});
  };
  EXPECT_EQ(read_file(link().entry.output), "object of one");
  files.write("src/op.c", "// The object stays the same.");
  EXPECT_FALSE(link().built());
  files.write("src/op.h", "two");
  EXPECT_EQ(read_file(link().entry.output), "object of two");
}

TEST_F(EngineTest, EveryKindOfStepIsAJobOfTheBudget) {
  run(given(), standing_in);
  const Step link =
      std::get<Link>(parsed("gcc " + output.string() + " -o " + (files / "program").string()));
  EXPECT_EQ(reason_of(link, standing_in), Reason::links);
  EXPECT_EQ(reason_of(link), Reason::links);
  context.run = [&](const Process& process) {
    ran.push_back(process);
    return Outcome{Outcome::End::exited, 1};
  };
  EXPECT_THAT([&] { run(KernelCompile{planned(), "f"}); },
              ThrowsMessage<Error>(HasSubstr("cannot build the kernel f")));
  ASSERT_EQ(ran.size(), 4U);
  for (const auto& process : ran) EXPECT_TRUE(process.environment.get("CUDAOP_WITHIN_JOB"));
}

}  // namespace
}  // namespace cudaop::core
