#pragma once

// Elementary functions in fixed point, with the roundings of TFLite 2.19's reference kernels.
// Qm.n is a signed number with m integer bits and n fraction bits.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <type_traits>

#include "base/function.h"
#include "ops/fixed_point.h"

namespace circlet {

// `steps` to nearest with ties away from zero, plus the zero point, clamped. NaN counts as 0.
inline int32_t RoundToRange(float steps, int32_t zero_point, Range<int32_t> range) {
  const double value = (std::isnan(steps) ? 0.0 : double{std::round(steps)}) + zero_point;
  return static_cast<int32_t>(Range<double>{1.0 * range.min, 1.0 * range.max}.Clamp(value));
}

// x * 2^bits for bits in [0, 31], clamped to T.
template <typename T>
constexpr T SaturatingShiftLeft(T x, int bits) {
  constexpr Range<int64_t> kLimits = {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
  return static_cast<T>(kLimits.Clamp(int64_t{x} << bits));
}

// DoublingHighMul for Q0.15.
constexpr int16_t DoublingHighMul16(int16_t a, int16_t b) {
  return static_cast<int16_t>(std::min((a * b + (1 << 14)) >> 15, INT16_MAX));
}

// log2(scale), if that is within 0.001 of an integer.
std::optional<int> PowerOfTwoExponent(float scale);

// e^x in Q0.31, for x <= 0 with `integer_bits` in [0, 29].
int32_t ExpOfNegativeQ31(int32_t x, int integer_bits);

// Of x with `integer_bits` in [0, 12], in Q0.15: the gates of integer LSTMs.
int16_t TanhQ15(int16_t x, int integer_bits);
int16_t LogisticQ15(int16_t x, int integer_bits);

// The int16 TANH and LOGISTIC operators: they interpolate in a table, which rounds differently.
// x is in units of 1 / (3 * 4096), so a Q3.12 value is multiplied by 3. The result is Q0.15.
int16_t TanhByTable(int64_t x);
int16_t LogisticByTable(int64_t x);

// 1 / x for an integer x > 0. The mantissa is in Q0.31, and the shift is not positive.
Multiplier Reciprocal(int32_t x);

// 1 / sqrt(x) for an integer x. Gives 1 for x <= 1.
Multiplier InverseSqrt(int32_t x);

// ln(x) in Q5.26, for x >= 1 in Q12.19.
int32_t LogQ26(int32_t x);

// A function from int16 to int16, as 512 straight segments.
class Int16Table {
 public:
  // The output's zero point is 0. Real is float or double, whichever TFLite computes the knots in.
  template <typename Real>
  Int16Table(std::type_identity_t<FunctionRef<Real(Real)>> function, Real input_scale,
             int32_t input_zero_point, Real output_scale);

  int16_t operator()(int32_t x) const {
    const int segment = kSegments / 2 + (x >> 7);
    const int32_t rise = knots_[segment + 1] - knots_[segment];
    return static_cast<int16_t>(knots_[segment] + ((rise * (x & 127) + 64) >> 7));
  }

 private:
  static constexpr int kSegments = 512;
  std::array<int16_t, kSegments + 1> knots_;
};

}  // namespace circlet
