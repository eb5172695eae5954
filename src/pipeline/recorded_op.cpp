#include "pipeline/recorded_op.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "command/render.hpp"
#include "plan/recipe_of_commands.hpp"

namespace cudaop::core {
namespace {

constexpr int record_format = 1;

Path record_beside(const Path& object) { return object.string() + ".cudaop"; }

void write_record(const Path& file, Json json, Tool tool, const Options& options) {
  json.update(
      {{"format", record_format}, {"nvcc", tool == Tool::nvcc}, {"options", spell(tool, options)}});
  update_file(file, to_text(json));
}

Tool tool_in(const Json& record) { return record.at("nvcc") ? Tool::nvcc : Tool::host; }

Options options_of(const Json& record) {
  return parse_options(tool_in(record), record.at("options").get<Strings>()).options();
}

}  // namespace

void record_compile(const Compile& given) {
  write_record(record_beside(given.output), {{"source", given.source}}, given.tool, given.options);
}

void record_link(const Path& record, const Path& op_file, Tool tool, const Options& options) {
  Options anchored = options;
  for (auto& one : anchored) {
    if (one.meaning() == Meaning::input) one.value = absolute_path(one.value).string();
  }
  write_record(record, {{"op", absolute_path(op_file)}}, tool, anchored);
}

Options recorded_gpu_code(const Options& link) {
  Options code;
  for (const auto& object : values_of(link, Meaning::input)) {
    if (!is_file(record_beside(object))) continue;
    Options options =
        options_of(read_document(record_beside(object), "record of a compile", record_format));
    for (const auto& one : take_options(options, Meaning::gpu_code)) add_once(code, one);
  }
  return code;
}

ConfiguredOp recorded_op(const Path& record, const std::string& name, BuildType build_type,
                         Strings& warnings) {
  if (!is_file(record)) {
    throw Error(Failure::input, "there is no record of how " + name + " was linked",
                "build it again, in Meson with one of CudaOp's dependencies");
  }
  const Json link = read_document(record, "record of a link", record_format);
  ConfiguredOp op = read_configured_op(link.at("op").get<Path>());
  op.recipe.name = name;
  op.recipe.build_type = build_type;
  std::vector<Compile> compiles;
  Options rest;
  for (const auto& one : options_of(link)) {
    if (one.meaning() != Meaning::input || !is_file(record_beside(one.value))) {
      rest.push_back(one);
      continue;
    }
    const Json json = read_document(record_beside(one.value), "record of a compile", record_format);
    Compile& compile = compiles.emplace_back();
    compile.tool = tool_in(json);
    compile.source = json.at("source").get<Path>();
    compile.real_source = real_path(compile.source);
    compile.options = options_of(json);
  }
  op.recipe = recipe_of_commands(op, compiles, rest, warnings);
  return op;
}

}  // namespace cudaop::core
