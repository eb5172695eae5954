#include "cache/inputs.hpp"

#include <gmock/gmock.h>

#include <boost/filesystem/operations.hpp>

#include "cache/input_record.hpp"
#include "scratch.hpp"

namespace cudaop::core {
namespace {

using testing::HasSubstr;
using testing::Optional;
using testing::UnorderedElementsAre;

/// project/op.c has read late/a.h, with early/ searched first.
class InputsTest : public testing::Test {
 protected:
  RecordedInputs record(const std::string& source = "#include <a.h>\n") {
    make_folders(files / "early");
    const Paths read = {files.write("project/op.c", source), files.write("late/a.h", "one")};
    const SearchedFolders folders{.movable = {files / "project"},
                                  .fixed = {files / "early", files / "late"},
                                  .source = read[0]};
    InputWatch watch(folders, files.path());
    return record_inputs({read}, ReadAs::sources, folders, watch);
  }

  std::optional<std::string> change_in(const RecordedInputs& inputs) const {
    return find_change(inputs.record, {{files / "project"}});
  }

  Scratch files;
};

TEST_F(InputsTest, OnlyContentsCount) {
  const RecordedInputs inputs = record();
  EXPECT_FALSE(inputs.doubt);
  files.write("late/a.h", "one");
  files.write("early/unrelated.h", "");
  EXPECT_EQ(change_in(inputs), std::nullopt);
  files.write("late/a.h", "two");
  EXPECT_THAT(change_in(inputs), Optional(HasSubstr("a.h")));
}

TEST_F(InputsTest, AHeaderThatWouldNowBeFoundFirstIsAChange) {
  const RecordedInputs inputs = record();
  files.write("early/a.h", "one");
  EXPECT_TRUE(change_in(inputs));
}

TEST_F(InputsTest, AHeaderThatWasAskedForInVainIsWatched) {
  const RecordedInputs inputs = record("#if __has_include(\"b.h\")\n#endif\n");
  EXPECT_EQ(change_in(inputs), std::nullopt);
  files.write("project/b.h", "");
  EXPECT_TRUE(change_in(inputs));
}

TEST_F(InputsTest, AMovableFolderIsFollowedToItsNewPlace) {
  const RecordedInputs inputs = record();
  boost::filesystem::rename(files / "project", files / "moved");
  EXPECT_TRUE(change_in(inputs));
  EXPECT_EQ(find_change(inputs.record, {{files / "moved"}}), std::nullopt);
  EXPECT_THAT(recorded_files(inputs.record, {{files / "moved"}}),
              UnorderedElementsAre(files / "moved/op.c", files / "late/a.h"));
}

TEST_F(InputsTest, HiddenInputsAreDoubted) {
  EXPECT_EQ(record("asm(\".incbin \\\"x\\\"\");").doubt.value().reason, Reason::assembler_input);
  EXPECT_EQ(record("char* a = __DATE__;").doubt.value().reason, Reason::reads_clock);
  files.write("early/a.h.gch", "");
  EXPECT_EQ(record().doubt.value().reason, Reason::precompiled_header);
}

TEST_F(InputsTest, AFileThatIsWrittenDuringTheRunIsUnsettled) {
  const SearchedFolders folders{.fixed = {files.path()}};
  const Path header = files.write("a.h", "one");
  InputWatch watch(folders, files.path());
  files.write("a.h", "two");
  record_inputs({{header}}, ReadAs::sources, folders, watch);
  EXPECT_EQ(watch.unsettled(), header.string());
}

}  // namespace
}  // namespace cudaop::core
