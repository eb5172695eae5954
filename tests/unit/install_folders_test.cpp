#include "command/install_folders.hpp"

#include <gmock/gmock.h>

#include "random_text.hpp"

namespace cudaop::core {
namespace {

TEST(InstallFolders, MovePathsAndNothingElse) {
  const InstallFolders here({"/env/torch", "/env/torch/include", "/usr"});
  const InstallFolders there({"/my env/torch", "/headers", "/usr"});
  EXPECT_EQ(there.spelled_out(here.numbered("-I/env/torch /env/torch/include/a.h:1 /usr/b.h")),
            "-I/my env/torch /headers/a.h:1 /usr/b.h");
  for (const char* other : {"/env/torch2/a.h", "/mnt/env/torch/a.h", "./env/torch", "/env/torch.h"})
    EXPECT_EQ(here.numbered(other), other);
  EXPECT_EQ(there.as_in_a_depfile().spelled_out(here.numbered("/env/torch/a")),
            "/my\\ env/torch/a");
}

TEST(InstallFolders, DifferInNestingWhereOneLiesInAnother) {
  const Strings nested = InstallFolders({"/a", "/a/b"}).nesting();
  EXPECT_EQ(nested, InstallFolders({"/x/y", "/x/y/b"}).nesting());
  EXPECT_NE(nested, InstallFolders({"/a", "/b"}).nesting());
  EXPECT_NE(nested, InstallFolders({"/a", "/a/c"}).nesting());
}

TEST(InstallFolders, GiveEveryTextBackWhereNothingHasMoved) {
  Dice dice(1);
  for (int i = 0; i < 5000; ++i) {
    const InstallFolders folders({"/" + dice.text("ab/ ", 4), "/" + dice.text("ab/,", 6), "/a"});
    const std::string text = dice.text("ab// .-:\n", 30);
    ASSERT_EQ(folders.spelled_out(folders.numbered(text)), text);
    ASSERT_EQ(folders.spelled_out(folders.numbered_path(text)), text);
  }
}

}  // namespace
}  // namespace cudaop::core
