#include "pipeline/recorded_op.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "command/render.hpp"
#include "package/recipe_paths.hpp"
#include "plan/recipe_of_commands.hpp"

namespace cudaop::core {
namespace {

constexpr int record_format = 1;

Path record_beside(const Path& object) { return object.string() + ".cudaop"; }

void write_record(const Path& file, Json json, Tool tool, Options options) {
  anchor_paths(options);
  json.update(
      {{"format", record_format}, {"nvcc", tool == Tool::nvcc}, {"options", spell(tool, options)}});
  update_file(file, to_text(json));
}

Tool tool_in(const Json& record) { return record.at("nvcc") ? Tool::nvcc : Tool::host; }

Options options_of(const Json& record) {
  return parse_options(tool_in(record), record.at("options").get<Strings>()).options();
}

}  // namespace

void record_compile(const Compile& given, const FileHashes& read) {
  write_record(record_beside(given.output),
               {{"source", given.source},
                {"language", given.tool == Tool::nvcc ? Language::cuda : given.language},
                {"read", read}},
               given.tool, given.options);
}

void record_link(const Path& record, const Path& op_file, Tool tool, const Options& options) {
  write_record(record, {{"op", absolute_path(op_file)}}, tool, options);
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

Provenance recorded_op(const Path& record, const std::string& name, BuildType build_type) {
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
  Provenance built{{}, op.toolchain};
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
    compile.language = json.value("language", language_of(compile.source).value_or(Language::cxx));
    compile.options = options_of(json);
    built.read.merge(json.value("read", FileHashes()));
  }
  built.recipe = recipe_of_commands(op, compiles, rest, built.inexact);
  return built;
}

}  // namespace cudaop::core
