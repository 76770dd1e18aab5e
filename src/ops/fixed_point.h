#pragma once

// The integer arithmetic that quantized results are defined by: that of TFLite 2.19's reference
// kernels. Where those overflow, these wrap as the hardware does, without undefined behaviour.

#include <cstdint>

#include "graph/tensor_type.h"

namespace circlet {

// A real factor, as mantissa * 2^(shift - 31) with the mantissa 0 or at least 2^30 in magnitude.
struct Multiplier {
  int32_t mantissa = 0;
  int32_t shift = 0;  // In [-31, 31].
};

// Throws if `real` is not finite, or is 2^31 or more in magnitude.
Multiplier QuantizeMultiplier(double real);

constexpr int32_t WrappingAdd(int32_t a, int32_t b) { return static_cast<int32_t>(int64_t{a} + b); }

// a * b / 2^31, to nearest with ties upward. Saturates the one case that overflows.
constexpr int32_t DoublingHighMul(int32_t a, int32_t b) {
  if (a == INT32_MIN && b == INT32_MIN) return INT32_MAX;
  return static_cast<int32_t>((int64_t{a} * b + (int64_t{1} << 30)) >> 31);
}

// x / 2^bits for bits in [0, 62], to nearest with ties away from zero.
constexpr int32_t RoundingShiftRight(int32_t x, int bits) {
  if (bits == 0) return x;
  return static_cast<int32_t>((int64_t{x} + (int64_t{1} << (bits - 1)) - (x < 0)) >> bits);
}

// x * multiplier, rounded twice: by the multiplication, then by the shift.
constexpr int32_t Rescale(int32_t x, Multiplier multiplier) {
  const int left = multiplier.shift > 0 ? multiplier.shift : 0;
  return RoundingShiftRight(DoublingHighMul(x << left, multiplier.mantissa),
                            left - multiplier.shift);
}

// For the 64-bit accumulators of int16 operators: the mantissa is cut to 16 bits, and the product
// rounded once. The shift must be below 15.
constexpr int32_t RescaleWide(int64_t x, Multiplier multiplier) {
  const int64_t mantissa =
      multiplier.mantissa < 0x7fff0000 ? (multiplier.mantissa + (1 << 15)) >> 16 : 0x7fff;
  const int bits = 15 - multiplier.shift;
  const uint64_t product = static_cast<uint64_t>(x) * static_cast<uint64_t>(mantissa);
  return static_cast<int32_t>(static_cast<int64_t>(product + (uint64_t{1} << (bits - 1))) >> bits);
}

template <typename T>
struct Range {
  T min;
  T max;

  // NaN passes through.
  constexpr T Clamp(T x) const { return x < min ? min : x > max ? max : x; }
};

// Of an integer type of up to 32 signed bits.
Range<int32_t> RangeOf(DataType type);

// Throws unless the tensor has one finite, positive scale and a zero point that its type can hold.
void RequirePerTensor(const TensorType& tensor, std::string_view role);

}  // namespace circlet
