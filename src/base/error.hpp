#pragma once

#include <cudaop/error.hpp>

namespace cudaop::core {

using Failure = Error::Kind;

}  // namespace cudaop::core
