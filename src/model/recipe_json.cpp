#include "model/recipe_json.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"

namespace cudaop::core {
namespace {

/// Calls `visit(key, field)` for the fields that are stored as they are.
template <typename AnyRecipe, typename Visit>
void plain_fields(AnyRecipe& recipe, const Visit& visit) {
  visit("name", recipe.name);
  visit("python_module", recipe.python_module);
  visit("architectures", recipe.architectures);
  visit("cuda_optional", recipe.cuda_optional);
  visit("with_cuda", recipe.with_cuda);
  visit("separable", recipe.separable);
  visit("executable", recipe.executable);
  visit("standard", recipe.standard);
  visit("include_directories", recipe.include_dirs);
  visit("system_include_directories", recipe.system_include_dirs);
  visit("definitions", recipe.definitions);
  visit("cuda_options", recipe.cuda_options);
  visit("cxx_options", recipe.cxx_options);
  visit("link_libraries", recipe.link_libraries);
  visit("link_options", recipe.link_options);
}

Source read_source(const Json& json) {
  if (json.is_string()) return {json.get<Path>()};
  return {json.at("path").get<Path>(), json.value("architectures", ""),
          json.value("supported_architectures", ""), json.value("options", Strings())};
}

Json source_json(const Source& source) {
  Json json = {{"path", source.path}};
  if (!source.architectures.empty()) json["architectures"] = source.architectures;
  if (!source.supported_architectures.empty())
    json["supported_architectures"] = source.supported_architectures;
  if (!source.options.empty()) json["options"] = source.options;
  return json.size() == 1 ? json["path"] : json;
}

void read_field(Recipe& recipe, const std::string& key, const Json& value,
                const std::string& setting) {
  if (key == "sources") {
    for (const auto& source : value.get<std::vector<Json>>())
      recipe.sources.push_back(read_source(source));
  } else if (key == "framework") {
    recipe.framework = parse_framework(value.get<std::string>(), setting);
  } else if (key == "cudart") {
    recipe.cudart = parse_cudart(value.get<std::string>(), setting);
  } else if (key == "build_type") {
    recipe.build_type = parse_build_type(value.get<std::string>(), setting);
  } else if (key == "stable_abi") {
    if (!value.is_null()) recipe.stable_abi = parse_stable_abi(value.get<std::string>(), setting);
  } else if (key == "abi3") {
    if (!value.is_null()) recipe.abi3 = parse_abi3(value.get<std::string>(), setting);
  } else if (key != "format") {
    bool known = false;
    plain_fields(recipe, [&](const char* name, auto& field) {
      if (key != name) return;
      value.get_to(field);
      known = true;
    });
    if (!known)
      throw Error(Failure::input, setting + " is not a key of recipes",
                  "check its spelling in docs/reference/formats.md");
  }
}

}  // namespace

Json recipe_to_json(const Recipe& recipe) {
  Json json;
  json["format"] = recipe_format;
  json["framework"] = to_string(recipe.framework);
  json["cudart"] = to_string(recipe.cudart);
  json["build_type"] = to_string(recipe.build_type);
  json["stable_abi"] = recipe.stable_abi ? Json(major_minor(*recipe.stable_abi)) : Json();
  // Only where it is used, so that releases without the key read all other recipes.
  if (recipe.abi3) json["abi3"] = major_minor(*recipe.abi3);
  Json& sources = json["sources"] = Json::array();
  for (const auto& source : recipe.sources) sources.push_back(source_json(source));
  plain_fields(recipe, [&](const char* key, const auto& field) { json[key] = field; });
  return json;
}

Recipe recipe_from_json(const Json& json, const Path& origin) {
  Recipe recipe;
  for (const auto& [key, value] : json.items()) {
    const std::string setting = quote(key) + " in " + origin.string();
    try {
      read_field(recipe, key, value, setting);
    } catch (const Json::exception& error) {
      throw Error(Failure::input, setting + " has the wrong form: " + error.what(),
                  "see docs/reference/formats.md");
    }
  }
  return recipe;
}

Recipe read_recipe(const Path& file) {
  const Json json = read_document(file, "recipe", recipe_format);
  Recipe recipe = recipe_from_json(json, file);
  recipe.keeps_asserts = !json.contains("build_type");
  const Path folder = absolute_path(file).parent_path();
  const auto anchor = [&](Path& path) {
    path = absolute_path(path.is_absolute() ? path : folder / path);
  };
  for (auto& source : recipe.sources) anchor(source.path);
  for (auto& path : recipe.include_dirs) anchor(path);
  for (auto& path : recipe.system_include_dirs) anchor(path);
  for (auto& library : recipe.link_libraries) {
    if (contains(library, "/") && library[0] != '/' && library[0] != '-')
      library = (folder / library).string();
  }
  return recipe;
}

}  // namespace cudaop::core
