#pragma once

#include <cstdint>
#include <initializer_list>

#include "base/error.h"

namespace circlet {

inline int64_t CheckedSum(int64_t a, int64_t b) {
  int64_t sum = 0;
  Require(!__builtin_add_overflow(a, b, &sum), "{} + {} overflows", a, b);
  return sum;
}

inline int64_t CheckedProduct(std::initializer_list<int64_t> factors) {
  int64_t product = 1;
  for (const int64_t factor : factors) {
    const int64_t before = product;
    Require(!__builtin_mul_overflow(before, factor, &product), "{} * {} overflows", before, factor);
  }
  return product;
}

// For a >= 0 and b > 0.
template <typename T, typename U>
constexpr T CeilDiv(T a, U b) {
  return (a + static_cast<T>(b) - 1) / static_cast<T>(b);
}

template <typename T, typename U>
constexpr T RoundUp(T a, U multiple) {
  return CeilDiv(a, multiple) * static_cast<T>(multiple);
}

}  // namespace circlet
