#pragma once

#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "axpy.h"

/// Runs the op on random input, says how it went, and returns an exit status.
inline int check(const char* how, decltype(axpy)* op) {
  constexpr long n = 100'003;
  std::mt19937 random(std::random_device{}());
  std::normal_distribution<float> normal;
  std::vector<float> x(n);
  std::vector<float> y(n);
  for (float& value : x) value = normal(random);
  for (float& value : y) value = normal(random);
  const std::vector<float> before = y;
  const float a = normal(random);

  const char* where = op(a, x.data(), y.data(), n);
  for (long i = 0; i < n; ++i) {
    if (!(std::abs(y[i] - (before[i] + a * x[i])) < 1e-4F)) {
      std::printf("axpy built %s: WRONG at element %ld (%s)\n", how, i, where);
      return 1;
    }
  }
  std::printf("axpy built %s: %ld values right on the %s\n", how, n, where);
  return 0;
}
