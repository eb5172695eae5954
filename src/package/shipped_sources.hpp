#pragma once

#include "cache/stored_sources.hpp"
#include "model/recipe.hpp"

namespace cudaop::core {

/// Rewrites the recipe's paths to relative ones that say nothing of this machine. With `with_texts`
/// it returns the sources, and every header that they might include, under those paths; it then
/// throws if the op also needs something that cannot travel.
SourceTexts make_relocatable(Recipe& recipe, bool with_texts, const Log& log);

}  // namespace cudaop::core
