#pragma once

#include <cudaop/error.hpp>

namespace cudaop {

using Failure = Error::Kind;

}  // namespace cudaop
