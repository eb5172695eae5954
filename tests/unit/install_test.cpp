#include <gmock/gmock.h>

#include "front/install/failure.hpp"
#include "front/install/progress.hpp"
#include "front/mends.hpp"
#include "random_text.hpp"

namespace cudaop::core {
namespace {

TEST(Install, ProgressTellsTheTimeOnlyWhereItIsKnown) {
  Journal journal{.compiled = 1, .hits = 2, .unfinished = 3, .running = {"a.cu", "b.cu"}};
  EXPECT_EQ(describe_progress(journal, {}, 60), "3 files done, 2 running, 1 waiting: a.cu b.cu");
  journal.compiled = 4;
  EXPECT_EQ(describe_progress(journal, last_ninja_steps("[5/46] x\n[6/46] y\n[note] z\n"), 60),
            "6 files done, 2 running, 38 waiting, about 10 min left: a.cu b.cu");
}

TEST(Install, TheFirstErrorIsACompilersBeforePythons) {
  const std::string python = "ValueError: early\nRuntimeError: Error compiling objects\n";
  EXPECT_EQ(first_error_in("nvcc -Werror x\na.cu(3): error: no x\nb.cu(1): error: y\n" + python),
            "a.cu(3): error: no x");
  EXPECT_EQ(first_error_in("CMake Error at a:1:\n  no x\n" + python), "CMake Error at a:1: no x");
  EXPECT_EQ(first_error_in(python), "RuntimeError: Error compiling objects");
}

TEST(Install, AnyOutputCanBeRead) {
  Dice dice(27);
  const Strings parts = {"[",           "/", "] ", "3", "72", "\n", "-", "No module named '",
                         "CMake Error", "'"};
  for (int round = 0; round < 5000; ++round) {
    std::string output;
    for (std::size_t i = dice.below(9); i > 0; --i) output += dice.pick(parts);
    const NinjaSteps steps = last_ninja_steps(output);
    EXPECT_TRUE(0 <= steps.done && steps.done <= steps.all) << output;
    EXPECT_NE(build_failure("x", first_error_in(output), "", "log").fix(), "") << output;
  }
}

TEST(Install, TheUsersVariablesStandAgainstAMend) {
  Circumstances here{.build_files = "os.getenv('A_FORCE_BUILD') == '1'; llama_cpp"};
  here.toolchain.cuda.emplace();
  const auto after_mends = [&](Environment environment) {
    for (const auto& mend : mends(Mend::When::build_starts, here)) {
      if (mend.is_called_for(here.build_files)) mend.set_variables(environment);
    }
    return environment.variables["A_FORCE_BUILD"] + " " + environment.variables["CMAKE_ARGS"];
  };
  EXPECT_EQ(after_mends({}), "1 -DGGML_CUDA=ON");
  EXPECT_EQ(after_mends({{{"A_FORCE_BUILD", "0"}, {"CMAKE_ARGS", "-DX=1"}}}),
            "0 -DX=1 -DGGML_CUDA=ON");
  EXPECT_EQ(after_mends({{{"CMAKE_ARGS", "-DGGML_CUDA=OFF"}}}), "1 -DGGML_CUDA=OFF");
}

}  // namespace
}  // namespace cudaop::core
