#include <gmock/gmock.h>

#include "base/error.hpp"
#include "base/json.hpp"
#include "package/manifest.hpp"
#include "package/recipe_paths.hpp"
#include "package/run_path.hpp"
#include "package/variants.hpp"
#include "random_text.hpp"
#include "scratch.hpp"

namespace cudaop::core {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Shipment shipment_of(const std::string& text) {
  return {{.name = "op", .sources = {{"0/op.cu"}}}, {{"0/op.cu", text}}};
}

TEST(Manifest, AnyBytesComeBackAsSources) {
  const Scratch files;
  Dice dice(21);
  for (int i = 0; i < 100; ++i) {
    const Shipment shipment =
        shipment_of(dice.text(std::string(awkward) + "\n\xFF{}", i % 2 == 0 ? 50 : 20000));
    const Path file = files.write("manifest", manifest_text({.library = "libop.so"}, shipment));
    ASSERT_EQ(read_shipment(file).sources, shipment.sources);
    ASSERT_EQ(read_manifest(file).library, "libop.so");
  }
}

TEST(Manifest, TheSourcesAreNotReadToLoadTheOp) {
  const Scratch files;
  const std::string text =
      manifest_text({.library = "libop.so"}, shipment_of(std::string(1 << 20, 'a')));
  const Path cut_short = files.write("manifest", text.substr(0, text.size() / 2));
  EXPECT_TRUE(read_manifest(cut_short).uses_cuda);
  EXPECT_THAT([&] { read_shipment(cut_short); },
              ThrowsMessage<Error>(HasSubstr("is not valid JSON")));
}

TEST(Manifest, NeitherTheLayoutNorTheOrderOfKeysMatters) {
  const Scratch files;
  const std::string text =
      manifest_text({.library = "libop.so"}, shipment_of(std::string(1 << 16, 'a')));
  for (const std::string& rewritten :
       {Json::parse(text).dump(), nlohmann::ordered_json::parse(text).dump(7)}) {
    const Manifest manifest = read_manifest(files.write("manifest", rewritten));
    EXPECT_EQ(manifest.library, "libop.so");
    EXPECT_TRUE(manifest.uses_cuda);
  }
}

TEST(Variants, EachMisfitHasItsReason) {
  const Machine machine{.cpu = "x86_64",
                        .driver = {.version = {12, 4}, .gpus = {{"a GPU", "", {80}}}}};
  std::vector<Variant> variants = {{.manifest = Manifest{.cpu = "aarch64"}},
                                   {.manifest = Manifest{.cpu = "x86_64", .cuda = {13, 0}}},
                                   {.manifest = Manifest{.uses_cuda = true, .cpu = "x86_64"}}};
  choose_variant(variants, machine, {}, {});
  EXPECT_EQ(variants[0].objection, "it was built for aarch64");
  EXPECT_THAT(variants[1].objection, HasSubstr("the driver supports only 12.4"));
  EXPECT_THAT(variants[2].objection, HasSubstr("built without CUDA"));
}

TEST(RunPath, ItLeadsOnlyFromTheLibraryToTheWheels) {
  DynamicInfo info;
  info.needed = {"libc10.so", "libcudart.so.12", "libcudnn.so.9", "libm.so.6"};
  info.search_path = {"/build/lib", "$ORIGIN/mine", reserved_run_path()};
  EXPECT_THAT(portable_run_path(info, 12, ".."),
              ElementsAre("$ORIGIN", "$ORIGIN/mine", "$ORIGIN/../torch/lib",
                          "$ORIGIN/../nvidia/cuda_runtime/lib", "$ORIGIN/../nvidia/cudnn/lib"));
  EXPECT_EQ(portable_run_path(info, 13, "..").at(3), "$ORIGIN/../nvidia/cu13/lib");
  EXPECT_THROW(portable_run_path(info, 13, "/site"), Error);
}

TEST(RecipePaths, PathsInOptionsAreChangedAndOtherTextIsNot) {
  Recipe recipe{.sources = {{"/p/op.cu"}},
                .include_dirs = {"/p/inc"},
                .cxx_options = {"-I/p/more", "-DA=/p/x"}};
  change_paths(recipe, [](PathUse /*use*/, const Path& path) {
    return Path(replace_all(path.string(), "/p/", "/q/"));
  });
  EXPECT_EQ(recipe.sources[0].path, "/q/op.cu");
  EXPECT_THAT(recipe.include_dirs, ElementsAre("/q/inc"));
  EXPECT_THAT(recipe.cxx_options, ElementsAre("-I/q/more", "-DA=/p/x"));
}

}  // namespace
}  // namespace cudaop::core
