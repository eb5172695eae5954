#include "model/configured_op.hpp"

#include "base/error.hpp"
#include "model/machine_json.hpp"
#include "model/recipe_json.hpp"

namespace cudaop::core {
constexpr int op_format = 2;

std::string serialize(const ConfiguredOp& op) {
  Json json = op.toolchain;
  json.update({{"format", op_format},
               {"recipe", recipe_to_json(op.recipe)},
               {"targets_yield", op.targets_yield},
               {"targets_are_ordered", op.toolchain.cuda && op.toolchain.cuda->targets_are_ordered},
               {"left_out", op.left_out},
               {"foreign_link_dirs", op.foreign_link_dirs}});
  return to_text(json);
}

ConfiguredOp read_configured_op(const Path& file) {
  try {
    const Json json = read_document(file, "toolchain file", op_format);
    ConfiguredOp op{.recipe = recipe_from_json(json.at("recipe"), file),
                    .toolchain = json.get<Toolchain>(),
                    .targets_yield = json.at("targets_yield"),
                    .left_out = json.at("left_out"),
                    .foreign_link_dirs = json.at("foreign_link_dirs")};
    if (op.toolchain.cuda)
      op.toolchain.cuda->targets_are_ordered = json.value("targets_are_ordered", true);
    if (!op.toolchain.cuda || op.toolchain.cuda->toolkit.nvcc) return op;
  } catch (const Json::exception&) {  // NOLINT(bugprone-empty-catch): reported below.
  }
  throw Error(Failure::input,
              "the toolchain file " + file.string() + " was not written by this CudaOp",
              "configure the project again, with `cmake --fresh` or `meson setup --wipe`");
}

}  // namespace cudaop::core
