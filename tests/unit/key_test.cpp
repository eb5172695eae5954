#include "cache/key.hpp"

#include <gmock/gmock.h>

#include <set>

#include "in_memory.hpp"
#include "plan/plan.hpp"

namespace cudaop::core {
namespace {

Context in_folder(const Path& folder, Environment environment = {}) {
  Context context;
  context.working_folder = folder;
  context.environment = std::move(environment);
  return context;
}

Key key_of_line(const std::string& line, const Context& context = in_folder("/a"),
                const Files& files = {}) {
  return key_of(std::get<Compile>(parsed(line, files, context.environment)), "text", context);
}

TEST(Key, DiffersForAnyTwoDifferentCompiles) {
  std::set<std::string> seen;
  for (const char* line : {"gcc -c op.c",
                           "g++ -c op.c",
                           "gcc -S op.c",
                           "gcc -c sub/op.c",
                           "gcc -c op.c -O2",
                           "gcc -c op.c -DA -UA",
                           "gcc -c op.c -UA -DA",
                           "gcc -c op.c -DA -DB",
                           "gcc -c op.c '-DA -DB'",
                           "gcc -c op.c -Ia -Ib",
                           "gcc -c op.c -Ib -Ia",
                           "gcc -c op.c -MD",
                           "gcc -c op.c -MMD",
                           "gcc -c op.c -MD -MP",
                           "gcc -c op.c -MD -MT a",
                           "gcc -c op.c -MD -MT b",
                           "nvcc -c op.cu",
                           "nvcc -dc op.cu",
                           "nvcc -c op.cu -O3",
                           "nvcc -c op.cu -Xptxas -O3",
                           "nvcc -c op.cu -Xcompiler -O3"})
    EXPECT_TRUE(seen.insert(key_of_line(line).hash()).second) << line;
}

TEST(Key, HoldsTheOutputsNameOnlyIfAFileDoes) {
  const auto depends_on_name = [](const std::string& flags) {
    return key_of_line("gcc -c op.c -o a.o " + flags).hash() !=
           key_of_line("gcc -c op.c -o b.o " + flags).hash();
  };
  EXPECT_FALSE(depends_on_name("-O2 -g"));
  for (const char* flags : {"-MD", "--coverage", "-fprofile-arcs", "-gsplit-dwarf"})
    EXPECT_TRUE(depends_on_name(flags)) << flags;
}

TEST(Key, HoldsTheWorkingFolderOnlyIfTheObjectDoes) {
  const auto depends_on_folder = [](const std::string& line) {
    return key_of_line(line, in_folder("/a")).hash() != key_of_line(line, in_folder("/b")).hash();
  };
  EXPECT_FALSE(depends_on_folder("gcc -c op.c -O2"));
  for (const char* line : {"gcc -c op.c -g3", "gcc -c op.c --coverage", "nvcc -c op.cu -lineinfo",
                           "nvcc -c op.cu -Xcompiler -O2,-g"})
    EXPECT_TRUE(depends_on_folder(line)) << line;
}

TEST(Key, HoldsTheTextOfFilesOfOptions) {
  for (const char* line : {"gcc -c op.c @flags", "nvcc -c op.cu -optf flags"}) {
    EXPECT_NE(key_of_line(line, in_folder("/a"), {{"flags", "-DA"}}).hash(),
              key_of_line(line, in_folder("/a"), {{"flags", "-DB"}}).hash());
  }
}

TEST(Key, HoldsTheVariablesThatTheCompilerReads) {
  const auto depends_on = [](const std::string& line, const std::string& name) {
    return key_of_line(line, in_folder("/a", {{{name, "-DA"}}})).hash() != key_of_line(line).hash();
  };
  for (const char* name : {"CPATH", "NVCC_APPEND_FLAGS", "PTXAS_FLAGS", "SOURCE_DATE_EPOCH"})
    EXPECT_TRUE(depends_on("nvcc -c op.cu", name)) << name;
  for (const char* name : {"HOME", "NVCC_APPEND_FLAGS", "MAX_JOBS"})
    EXPECT_FALSE(depends_on("gcc -c op.c", name)) << name;
}

Key key_of_op_in(const std::string& folder, const Strings& options, const Toolchain& toolchain) {
  Recipe recipe;
  recipe.name = "op";
  recipe.include_dirs = {folder + "/inc"};
  recipe.cuda_options = options;
  Strings warnings;
  return key_of(plan_compile(recipe, toolchain, {folder + "/op.cu"}, warnings), "text",
                in_folder(folder));
}

TEST(Key, OfAnOpStaysWhenTheOpMoves) {
  const Toolchain toolchain = some_toolchain();
  EXPECT_EQ(key_of_op_in("/a", {}, toolchain).hash(), key_of_op_in("/b", {}, toolchain).hash());
  EXPECT_NE(key_of_op_in("/a", {"-G"}, toolchain).hash(),
            key_of_op_in("/b", {"-G"}, toolchain).hash());
}

TEST(Key, SaysWhichPartChanged) {
  Toolchain toolchain = some_toolchain();
  const Strings earlier = key_of_op_in("/a", {}, toolchain).parts();
  EXPECT_EQ(
      explain_new_key(earlier, key_of_op_in("/a", {"-w"}, toolchain), "the source").sentence(),
      "the options or targets changed");
  ++toolchain.host.version.patch;
  EXPECT_EQ(explain_new_key(earlier, key_of_op_in("/a", {}, toolchain), "the source").sentence(),
            "the toolchain or framework changed");
}

}  // namespace
}  // namespace cudaop::core
