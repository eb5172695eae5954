#include <gmock/gmock.h>

#include "base/error.hpp"
#include "check/diagnose.hpp"
#include "check/load_check.hpp"

namespace cudaop::core {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;
using testing::SizeIs;
using testing::ThrowsMessage;

std::optional<std::string> cause_of(const std::string& messages, Stage stage = Stage::compile,
                                    Audience audience = Audience::author) {
  return diagnose({.end = Outcome::End::exited, .code = 1, .err = messages}, stage, audience);
}

TEST(Diagnose, TheMoreSpecificCauseComesFirst) {
  EXPECT_THAT(cause_of("a.o: undefined reference to `cublasCreate_v2'", Stage::link),
              Optional(HasSubstr("CudaOp::cublas")));
  EXPECT_THAT(cause_of("a.o: undefined reference to `f()'", Stage::link),
              Optional(HasSubstr("a source or a library")));
  EXPECT_EQ(cause_of("a.o: undefined reference to `f()'"), std::nullopt);
}

TEST(Diagnose, AnInstallerIsToldWhatAnInstallerCanDo) {
  const std::string message = "ptxas error : Feature 'x' requires .target sm_90 or higher";
  EXPECT_THAT(cause_of(message), Optional(HasSubstr("__CUDA_ARCH__")));
  EXPECT_THAT(cause_of(message, Stage::compile, Audience::installer),
              Optional(HasSubstr("--arch")));
}

TEST(Diagnose, TheUsersOwnTextIsNoSign) {
  EXPECT_EQ(cause_of("op.c:1:2: error: #error No space left on device"), std::nullopt);
  EXPECT_EQ(
      cause_of("op.c:1:2: error: x\n    1 | puts(\"No space left on device\")\n      | ^~~~\n"),
      std::nullopt);
  EXPECT_THAT(cause_of("as: No space left on device"), Optional(HasSubstr("the disk is full")));
}

TEST(Diagnose, AKilledCompilerLackedMemory) {
  EXPECT_THAT(diagnose({Outcome::End::signalled, 9}, Stage::compile),
              Optional(HasSubstr("memory")));
}

TEST(LoadCheck, ALibraryIsRefusedOnlyIfItRunsOnNoGpu) {
  const ElfFile library(Path(CUDAOP_FIXTURES) / "format-1/cuda13/libanswer.so");
  Machine machine;
  machine.driver.version = {13, 0};
  EXPECT_THAT(check_before_loading(library, machine, {}), IsEmpty());
  machine.driver.gpus = {{"old", "", {50}}};
  EXPECT_THAT([&] { check_before_loading(library, machine, {}); },
              ThrowsMessage<Error>(HasSubstr("does not run on the GPU old (5.0)")));
  machine.driver.gpus.push_back({"fitting", "", {80}});
  EXPECT_THAT(check_before_loading(library, machine, {}), SizeIs(1));
}

TEST(LoadCheck, AnOlderGlibcIsRefused) {
  const ElfFile library(Path(CUDAOP_FIXTURES) / "format-1/cuda13/libanswer.so");
  EXPECT_THAT([&] { check_before_loading(library, {.glibc = {2, 1}}, {}); },
              ThrowsMessage<Error>(HasSubstr("but this system has 2.1")));
}

}  // namespace
}  // namespace cudaop::core
