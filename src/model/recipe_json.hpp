#pragma once

#include <nlohmann/json_fwd.hpp>

#include "model/recipe.hpp"

namespace cudaop::core {

constexpr int recipe_format = 1;

nlohmann::json recipe_to_json(const Recipe& recipe);

/// `origin`, the file that the JSON came from, is for messages.
Recipe recipe_from_json(const nlohmann::json& json, const Path& origin);

/// Relative paths are taken from the folder of the file.
Recipe read_recipe(const Path& file);

}  // namespace cudaop::core
