#pragma once

#include "discover/search.hpp"
#include "model/request.hpp"
#include "pipeline/build_op.hpp"

namespace cudaop::core {

struct ProvidedOp {
  Selection selection;
  BuiltOp op;
};

/// The whole way from a recipe to a library in the cache: selects a toolchain, says what the user
/// should know of it, builds, and checks an op that is to run here.
ProvidedOp provide_op(const Recipe& recipe, const Request& request, const Builder& builder,
                      bool list_dependencies = false);

}  // namespace cudaop::core
