#include <gmock/gmock.h>

#include "random_text.hpp"
#include "run/nvcc_listing.hpp"

namespace cudaop::core {
namespace {

const Strings listing_lines = {
    R"(#$ PATH=/cuda/bin:/bin)",
    R"(#$ g++ -E "op.cu" -o "device.ii")",
    R"(#$ g++ -E "op.cu" -o "host.ii")",
    R"(#$ -- Filter Dependencies -- > op.d)",
    R"(#$ cudafe++ --gen_module_id_file --module_id_file_name "id" "host.ii")",
    R"(#$ "$CICC_PATH/cicc" --module_id_file_name "id" "device.ii" -o "op.ptx")",
    R"(#$ ptxas "op.ptx" -o "op.cubin")",
    R"(#$ fatbinary "--image3=file=op.cubin")",
    R"(#$ rm op.fatbin)",
    R"(#$ g++ -c "op.cpp" -o "op.o")",
};

TEST(NvccListing, FallsIntoChains) {
  const NvccListing listing = parse_nvcc_listing(join(listing_lines, "\n")).value();
  std::vector<int> chains;
  for (const auto& line : listing.lines)
    chains.push_back(line.chain ? static_cast<int>(*line.chain) : -1);
  EXPECT_THAT(chains, testing::ElementsAre(0, 1, 1, 0, 0, -1, -1));
  EXPECT_EQ(listing.chain_of_module_id, 1U);
  EXPECT_EQ(listing.lines[3].role, NvccListing::Role::reads_id);
  EXPECT_EQ(listing.environment.at("PATH"), "/cuda/bin:/bin");
}

TEST(NvccListing, AnyUnknownLineRulesItOut) {
  Dice dice(12);
  for (int i = 0; i < 2000; ++i) {
    Strings lines = listing_lines;
    const std::string unknown =
        dice.pick(Strings{"#$ tileiras ", "nvcc warning ", "#$ -- "}) + dice.text(awkward, 12);
    lines.insert(lines.begin() + static_cast<std::ptrdiff_t>(dice.below(lines.size() + 1)),
                 unknown);
    ASSERT_FALSE(parse_nvcc_listing(join(lines, "\n"))) << unknown;
  }
}

}  // namespace
}  // namespace cudaop::core
