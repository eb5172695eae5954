#include <gmock/gmock.h>

#include "command/render.hpp"
#include "front/view/edits.hpp"
#include "in_memory.hpp"
#include "op/fast_compile.hpp"
#include "plan/given.hpp"
#include "plan/movable.hpp"

namespace cudaop::core {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string after(const Edits<CommandLine>& edits, const std::string& line,
                  const Files& files = {}) {
  return shell_line(render(edited(line_of(line, files), edits, {})));
}

std::string after_compile_edits(const Edits<Compile>& edits, const std::string& line) {
  return shell_line(render(edited(std::get<Compile>(parsed(line)), edits, {})));
}

TEST(Edits, TheToolchainFillsInOnlyWhatIsMissing) {
  Toolchain toolchain = some_toolchain();
  toolchain.host.options = {"-m64"};
  const Edits<CommandLine> fit = {fit_toolchain(toolchain, "/cuda/bin/nvcc")};
  EXPECT_THAT(after(fit, "nvcc --compile op.cu"),
              AllOf(HasSubstr("/cuda/bin/nvcc -ccbin"),
                    HasSubstr("/bin/g++ -Xcompiler=-m64 --compile op.cu")));
  EXPECT_EQ(after(fit, "nvcc -ccbin clang++ -c op.cu"), "/cuda/bin/nvcc -ccbin clang++ -c op.cu");
  toolchain.cuda->toolkit.cross_target = "sbsa-linux";
  EXPECT_EQ(after({fit[0], fit[0]}, "nvcc -c op.cu"), after(fit, "nvcc -c op.cu"));
  EXPECT_THAT(after(fit, "nvcc -ccbin clang++ -c op.cu"), HasSubstr("sbsa-linux"));
}

TEST(Edits, TargetsThatNobodyOrderedYield) {
  ConfiguredOp op{.toolchain = some_toolchain(), .targets_yield = true};
  EXPECT_EQ(after({add_targets(op)}, "nvcc -arch=sm_90 -c op.cu"), "nvcc -arch=sm_90 -c op.cu");
  EXPECT_THAT(after({add_targets(op)}, "nvcc -c op.cu"), HasSubstr("code=sm_80"));
  op.targets_yield = false;
  EXPECT_THAT(after({add_targets(op)}, "nvcc -arch=sm_90 -c op.cu"),
              AllOf(HasSubstr("sm_80"), HasSubstr("sm_90")));
}

TEST(Edits, NarrowingKeepsTheWordsOfWhatStays) {
  const Toolkit toolkit = some_toolchain().cuda->toolkit;
  Strings notes;
  const Edits<CommandLine> narrow = {
      narrow_targets({parse_arch_list("90-real").targets, /*narrows=*/true}, toolkit, notes)};
  const std::string both =
      "-gencode arch=compute_80,code=sm_80 --generate-code arch=compute_90,code=sm_90";
  EXPECT_EQ(after(narrow, "nvcc " + both + " -c op.cu"),
            "nvcc --generate-code arch=compute_90,code=sm_90 -c op.cu");
  EXPECT_THAT(notes, Not(IsEmpty()));
  EXPECT_THAT(after(narrow, "nvcc -optf list -c op.cu", {{"list", "-DA " + both}}),
              AllOf(HasSubstr("-DA"), Not(HasSubstr("sm_80"))));
  EXPECT_EQ(after(narrow, "nvcc -arch=sm_80 -cubin op.cu"), "nvcc -arch=sm_80 -cubin op.cu");
}

TEST(Edits, ARunPathNeverLeadsIntoAView) {
  const View view{"/views/view-1", some_toolchain()};
  const Edits<CommandLine> fit = {fit_run_path(view, {.cudart = "/real", .libraries = {"/blas"}})};
  EXPECT_EQ(after(fit, "g++ a.o -Wl,-rpath,/mine:/views/view-1/lib64"),
            "g++ a.o -Wl,-rpath,/mine:/real -Wl,-rpath,/blas");
  EXPECT_EQ(after(fit, "g++ a.o -Xlinker -rpath=/mine"), "g++ a.o -Xlinker -rpath=/mine");
}

TEST(Edits, AResponseFileIsOpenedOnlyIfItsArgumentsChange) {
  const Files files = {{"rest", "a.o -I/p/include -lm"}};
  const Edit<CommandLine> add = {
      "add", "", [](CommandLine& line) { line.add_last({option(Tool::host, "-l", "z")}); }};
  EXPECT_EQ(after({add}, "g++ @rest", files), "g++ @rest -lz");
  EXPECT_EQ(after({name_from_working_folder("/p", "/p/build")}, "g++ @rest", files),
            "g++ a.o -I../include -lm");
}

TEST(Edits, OnlyPathsBelowThePackageBecomeRelative) {
  const CommandLine line =
      edited(line_of("gcc -I /p/inc -I/pp -DA=/p/x -c /p/op.c -o /p/build/op.o"),
             {name_from_working_folder("/p", "/p/build")}, {});
  EXPECT_EQ(shell_line(render(line)), "gcc -I ../inc -I/pp -DA=/p/x -c ../op.c -o ../build/op.o");
  const Compile compile = edited(std::get<Compile>(step_in(line)), {let_relative_paths_move()}, {});
  EXPECT_THAT(compile.movable_dirs, ElementsAre("..", "../inc"));
}

TEST(Edits, AnOpsCudaSourceGetsTheFrameworksStandard) {
  ConfiguredOp op{.toolchain = some_toolchain()};
  op.toolchain.framework.emplace().standard = 20;
  const Unit unit{"/p/op.cu"};
  Strings warnings;
  const Edits<Compile> edits = edits_for_cuda_source(op, unit, warnings);
  EXPECT_THAT(
      after_compile_edits(edits, "nvcc -std=c++17 -Xcompiler=-pedantic,-flto,-Wall -c /p/op.cu"),
      AllOf(HasSubstr("-std=c++20"), HasSubstr("-Wall"), HasSubstr("-ffile-prefix-map=/p/="),
            Not(HasSubstr("c++17")), Not(HasSubstr("pedantic")), Not(HasSubstr("flto"))));
  op.toolchain.framework.reset();
  EXPECT_THAT(after_compile_edits(edits, "nvcc -std=gnu++17 -c /p/op.cu"), HasSubstr("-std=c++17"));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST(Edits, WithoutCudaASourceKeepsWhatMeansSomethingToCxx) {
  const Toolchain toolchain{.host = some_toolchain().host};
  EXPECT_THAT(after_compile_edits(edits_for_host_source(toolchain),
                                  "nvcc -DA -lineinfo -Xcompiler=-Wall -c /p/op.cu"),
              AllOf(HasSubstr("/bin/g++ -fno-gnu-unique"), HasSubstr("-DA -Wall"),
                    Not(HasSubstr("lineinfo"))));
}

TEST(Edits, ADeviceLinkGetsTheOpsOptionsAndKeepsItsInputs) {
  ConfiguredOp op{.toolchain = some_toolchain()};
  op.recipe.cuda_options = {"-dlto", "-DA"};
  EXPECT_THAT(after({add_device_link_options(op)},
                    "nvcc -dlink -gencode=arch=compute_80,code=lto_80 a.o -o d.o -lm"),
              AllOf(HasSubstr("code=sm_80"), HasSubstr("-dlto"), Not(HasSubstr("-DA")),
                    EndsWith("a.o -o d.o -lm")));
}

TEST(Edits, FastCompileAddsWhatThatNvccHas) {
  Context context;
  EXPECT_EQ(after_compile_edits({fast_compile({13, 0}, context)}, "nvcc -c op.cu"),
            "nvcc -c op.cu");
  context.environment.variables["CUDAOP_FAST_COMPILE"] = "max";
  EXPECT_THAT(after_compile_edits({fast_compile({13, 0}, context)}, "nvcc -c op.cu"),
              HasSubstr("-Ofc=max"));
  EXPECT_THAT(after_compile_edits({fast_compile({12, 4}, context)}, "nvcc -c op.cu"),
              AllOf(HasSubstr("--split-compile"), Not(HasSubstr("-Ofc"))));
  EXPECT_EQ(after_compile_edits({fast_compile({13, 0}, context)}, "nvcc -G -c op.cu"),
            "nvcc -G -c op.cu");
}

TEST(Edits, AVerboseLogNamesThoseThatApplied) {
  const View view{"/views/view-1", some_toolchain()};
  testing::internal::CaptureStderr();
  edited(line_of("nvcc -t4 -c op.cu"), {drop_views_compiler(view), drop_threads()},
         Log{Log::Level::verbose});
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "cudaop: edit 'drop --threads': nvcc's passes get their cores from the job budget\n");
}

}  // namespace
}  // namespace cudaop::core
