#pragma once

// Arithmetic on floats and integers alike. Integers wrap instead of overflowing.

#include <cmath>
#include <cstdint>
#include <type_traits>

namespace circlet::ref {

template <typename T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

inline constexpr auto kPlus = []<typename T>(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
};
inline constexpr auto kMinus = []<typename T>(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
};
inline constexpr auto kTimes = []<typename T>(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
};
// A NaN on either side gives NaN.
inline constexpr auto kLarger = []<typename T>(T a, T b) { return a > b || std::isnan(a) ? a : b; };
inline constexpr auto kSmaller = []<typename T>(T a, T b) {
  return a < b || std::isnan(a) ? a : b;
};

}  // namespace circlet::ref
