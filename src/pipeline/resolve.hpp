#pragma once

#include "discover/search.hpp"
#include "model/request.hpp"
#include "model/toolchain.hpp"

namespace cudaop::core {

/// What to do about a pair of nvcc and host compiler whose verdict is not remembered.
enum class Trials { hold, presume };

/// Selects a toolchain whose nvcc and host compiler have passed a trial compile. The verdicts, and
/// any further compilers that had to be looked for, are added to `machine`.
Selection resolve(const Request& request, Machine& machine, const Search& search,
                  Trials trials = Trials::hold);

/// Whether the selection rests on a presumed verdict.
bool awaits_trial(const Selection& selection, const Machine& machine);

/// What a recipe asks of selection. Its architectures and cudart become orders beside `given`.
Request request_for(const Recipe& recipe, Settings given, const Environment& environment);

}  // namespace cudaop::core
