#include "model/configured_op.hpp"

#include "base/error.hpp"
#include "model/machine_json.hpp"
#include "model/recipe_json.hpp"

namespace cudaop::core {
namespace {

constexpr int op_format = 2;

/// A build folder outlives the CudaOp that configured it.
void upgrade_from_format_1(Json& json) {
  if (Json& cuda = json["cuda"]; cuda.is_object())
    cuda["shared_cudart"] = cuda.at("shared_runtime");
  if (Json& framework = json["framework"]; framework.is_object())
    framework.update({{"cudart", framework.at("runtime")},
                      {"definitions", Strings()},
                      {"outer_library_dir", ""}});
}

}  // namespace

std::string serialize(const ConfiguredOp& op) {
  Json json = op.toolchain;
  json.update({{"format", op_format},
               {"recipe", recipe_to_json(op.recipe)},
               {"targets_yield", op.targets_yield},
               {"left_out", op.left_out},
               {"foreign_link_dirs", op.foreign_link_dirs}});
  return to_text(json);
}

ConfiguredOp read_configured_op(const Path& file) {
  try {
    Json json = read_document(file, "toolchain file", op_format);
    if (json["format"] == 1) upgrade_from_format_1(json);
    ConfiguredOp op{recipe_from_json(json.value("recipe", Json::object()), file),
                    json.get<Toolchain>(), json.value("targets_yield", false),
                    json.value("left_out", Paths()), json.value("foreign_link_dirs", Strings())};
    if (!op.toolchain.cuda || op.toolchain.cuda->toolkit.nvcc) return op;
  } catch (const Json::exception&) {  // NOLINT(bugprone-empty-catch): reported below.
  }
  throw Error(Failure::input,
              "the toolchain file " + file.string() + " was not written by this CudaOp",
              "configure the project again");
}

}  // namespace cudaop::core
