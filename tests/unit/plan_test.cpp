#include "plan/plan.hpp"

#include <gmock/gmock.h>

#include "command/render.hpp"
#include "in_memory.hpp"

namespace cudaop::core {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Plan : public testing::Test {
 protected:
  Plan() { recipe.name = "op"; }

  Compile compile(const Unit& unit) { return plan_compile(recipe, toolchain, unit, warnings); }
  Strings cuda() { return render(compile({"/src/op.cu"})); }
  Strings cxx() { return render(compile({"/src/bind.cpp"})); }
  Strings device_link() const { return render(plan_device_link(recipe, toolchain, {"op.o"})); }
  Strings link(const Strings& own_libraries = {}) const {
    return render(plan_link(recipe, toolchain, {"op.o"}, own_libraries));
  }

  Recipe recipe;
  Toolchain toolchain = some_toolchain();
  Strings warnings;
};

TEST_F(Plan, OnlyTheHostsOwnLevelReplacesTheBuildTypes) {
  recipe.cuda_options = {"-Xptxas", "-O1"};
  EXPECT_THAT(cuda(), Contains("-O3"));
  recipe.cuda_options = {"--optimize", "1"};
  EXPECT_THAT(cuda(), AllOf(Contains("-O1"), Not(Contains("-O3"))));
}

TEST_F(Plan, TheUsersOptionsKeepTheirOrderAndComeLast) {
  recipe.definitions = {"A=1"};
  recipe.cxx_options = {"-UA", "-DA=2", "-UA", "-UNDEBUG"};
  EXPECT_THAT(join(cxx(), " "), testing::ContainsRegex("-DNDEBUG .*-DA=1 -UA -DA=2 -UA -UNDEBUG"));
}

TEST_F(Plan, AStandardGoesOnlyToItsLanguage) {
  recipe.cxx_options = {"-std=c++20", "-std=c11"};
  EXPECT_THAT(values_of(compile({"/src/a.c"}).options, Meaning::standard), ElementsAre("c11"));
  EXPECT_THAT(values_of(compile({"/src/a.cpp"}).options, Meaning::standard), ElementsAre("c++20"));
  recipe.cuda_options = {"--std", "gnu++2a"};
  EXPECT_THAT(values_of(compile({"/src/a.cu"}).options, Meaning::standard), ElementsAre("c++20"));
}

TEST_F(Plan, EverySpellingOfSeparableCodeGetsADeviceLink) {
  EXPECT_FALSE(is_separable(recipe, toolchain));
  for (const char* flags : {"-rdc=true", "-rdc true", "--relocatable-device-code=true", "-dc"}) {
    recipe.cuda_options = shell_words(flags);
    EXPECT_TRUE(is_separable(recipe, toolchain)) << flags;
    EXPECT_THAT(cuda(), Contains("-rdc=true").Times(1)) << flags;
    EXPECT_THAT(link(), Contains(HasSubstr("cudadevrt"))) << flags;
  }
  recipe.cuda_options = {"-rdc=true", "-rdc=false"};
  EXPECT_FALSE(is_separable(recipe, toolchain));
}

TEST_F(Plan, DeviceLtoCompilesToIrAndLinksToMachineCode) {
  recipe.cuda_options = {"-dlto", "--use_fast_math"};
  EXPECT_THAT(cuda(), AllOf(Contains(HasSubstr("lto_80")), Not(Contains("-dlto"))));
  EXPECT_THAT(device_link(),
              AllOf(Contains("-dlto"), Contains(HasSubstr("sm_80")), Contains("--use_fast_math"),
                    Not(Contains(HasSubstr("lto_80")))));
}

TEST_F(Plan, AFileWithOtherTargetsStaysOutOfTheDeviceLink) {
  recipe.separable = true;
  const Compile own = compile({"/src/hopper.cu", parse_arch_list("90-real").targets});
  EXPECT_FALSE(asks_for_relocatable_code(own.options));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("hopper.cu has other architectures")));
}

TEST_F(Plan, OptionsThatChangeTheKindOfBuildReachTheLink) {
  for (const std::string flag : {"-fopenmp", "-flto=auto", "-fsanitize=address", "--coverage"}) {
    recipe.cxx_options = {flag};
    recipe.cuda_options = {};
    EXPECT_THAT(link(), Contains(flag));
    recipe.cuda_options = {"-Xcompiler", "-Wall," + flag};
    EXPECT_THAT(link(), AllOf(Contains(flag), Not(Contains("-Wall"))));
    recipe.cxx_options = {};
    EXPECT_THAT(link(), Contains(flag));
  }
}

TEST_F(Plan, SoDoThoseThatTakeItBack) {
  recipe.cxx_options = {"-flto", "-fsanitize=address", "-fno-sanitize=all", "-fno-lto", "-flto"};
  EXPECT_THAT(join(link(), " "), HasSubstr(join(recipe.cxx_options, " ")));
}

TEST_F(Plan, TheUsersFoldersAreSearchedFirst) {
  recipe.link_options = {"-lcublas", "-L/mine", "-Wl,-rpath,/mine"};
  const Link planned = plan_link(recipe, toolchain, {});
  EXPECT_THAT(join(render(planned), " "), testing::ContainsRegex("-L/mine .*-L/cuda/lib"));
  EXPECT_THAT(join(render(planned), " "), testing::ContainsRegex("rpath,/mine .*rpath,/cuda/lib"));
}

TEST_F(Plan, UniqueSymbolsAreOffUnlessAskedFor) {
  recipe.cxx_options = recipe.cuda_options = {"-fgnu-unique"};
  for (const Strings& words : {cxx(), cuda()})
    EXPECT_THAT(join(words, " "), testing::ContainsRegex("-fno-gnu-unique .*-fgnu-unique"));
  recipe.shares_static_data = true;
  for (const Strings& words : {cxx(), cuda()})
    EXPECT_THAT(words, Not(Contains(HasSubstr("-fno-gnu-unique"))));
}

TEST_F(Plan, OnlyASanitizerLeavesSymbolsOpen) {
  EXPECT_THAT(link(), Contains("-Wl,--no-undefined"));
  recipe.cxx_options = {"-fsanitize=undefined"};
  EXPECT_THAT(link(), Not(Contains("-Wl,--no-undefined")));
}

TEST_F(Plan, TheToolkitsLibrariesAreFoundHoweverTheyAreNamed) {
  const auto links_cublas = AllOf(Contains("-l:libcublas.so.13"), Contains("-L/cuda/lib"),
                                  Contains("-Wl,-rpath,/cuda/lib"));
  for (const auto field : {&Recipe::link_libraries, &Recipe::link_options, &Recipe::cuda_options}) {
    recipe.*field = {"-lcublas"};
    EXPECT_THAT(link(), links_cublas);
    recipe.*field = {};
  }
  recipe.link_options = {"-L/mine", "-lcublas", "-lcudart"};
  EXPECT_THAT(link({"cublas"}), AllOf(Contains("-lcublas"), Not(Contains("-lcudart"))));
}

TEST_F(Plan, SideFilesGetALastingPlace) {
  const Unit unit{"/src/op.cu", {}, "seed", "/out/op.o"};
  EXPECT_EQ(compile(unit).output, "");
  recipe.cuda_options = {"--keep"};
  EXPECT_EQ(compile(unit).output, "/out/op.o");
  EXPECT_THAT(render(compile(unit)), Contains("--keep-dir=/out"));
}

TEST_F(Plan, AnObjectThatRecordsPathsIsNotMovable) {
  recipe.include_dirs = {"/inc"};
  EXPECT_THAT(compile({"/src/op.cu"}).movable_dirs, ElementsAre("/src", "/inc"));
  recipe.cuda_options = {"-lineinfo"};
  EXPECT_THAT(compile({"/src/op.cu"}).movable_dirs, IsEmpty());
}

TEST_F(Plan, NoOptionMovesTheOutput) {
  recipe.cxx_options = {"-o", "mine.o", "-c", "-MMD"};
  EXPECT_THAT(cxx(),
              AllOf(Not(Contains("mine.o")), Contains("-c").Times(1), Not(Contains("-MMD"))));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("is ignored")));
}

}  // namespace
}  // namespace cudaop::core
