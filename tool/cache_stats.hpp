#pragma once

#include "cache/cache.hpp"

namespace cudaop::core {

std::string mebibytes(std::int64_t bytes);

void print_statistics(const Cache& cache, bool as_json);

}  // namespace cudaop::core
