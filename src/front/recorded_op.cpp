#include "front/recorded_op.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "command/render.hpp"
#include "package/recipe_paths.hpp"
#include "package/shipped_sources.hpp"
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

/// A header that no compile read may change. A file that an option names may not.
void add_files_at_link(Provenance& op, const FileHashes& files, bool all_were_read) {
  std::set<Path> named;
  Recipe recipe = op.recipe;
  change_paths(recipe, [&](PathUse use, const Path& path) {
    if (use == PathUse::file) named.insert(real_path(path));
    return path;
  });
  op.files.emplace();
  for (const auto& [file, hash] : files) {
    op.files->insert(file);
    if (all_were_read || named.contains(file)) op.perhaps_read.emplace(file, hash);
  }
}

}  // namespace

void record_compile(const Compile& given, const FileHashes& read) {
  write_record(record_beside(given.output),
               {{"source", given.source},
                {"language", given.tool == Tool::nvcc ? Language::cuda : given.language},
                {"read", read}},
               given.tool, given.options);
}

void record_link(const Path& record, const Path& op_file, const Link& link,
                 const Environment& environment) {
  Json json = {{"op", absolute_path(op_file)},
               {"include_path", join(to_strings(folders_of_environment(environment)), ":")}};
  write_record(record, json, link.tool, link.libraries);
  try {
    const Provenance op = recorded_op(record, "op", BuildType::release);
    const Recipe recipe = whole_recipe(op, environment);
    FileHashes files;
    for (const auto& file :
         own_files(recipe, foreign_folders(recipe, op.toolchain, environment), op.read))
      files[real_path(file)] = hash_file(file).value_or("");
    json["files"] = files;
  } catch (const Error&) {
    return;  // It comes again if the op is packaged.
  }
  write_record(record, json, link.tool, link.libraries);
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
  // As with a precompiled header, which the cache does not serve.
  bool may_lack_headers = false;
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
    compile.language = json.at("language");
    compile.options = options_of(json);
    FileHashes read = json.at("read");
    may_lack_headers = may_lack_headers || read.size() < 2;
    built.read.merge(read);
  }
  built.recipe = recipe_of_commands(op, compiles, rest, built.inexact);
  built.environment = {{{"CPATH", link.at("include_path")}}};
  if (link.contains("files")) add_files_at_link(built, link["files"], may_lack_headers);
  return built;
}

}  // namespace cudaop::core
