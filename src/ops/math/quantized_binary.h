#pragma once

// The quantized binary operators, as functions of two stored values. Each is made from a node for
// which IsQuantized holds; Infer has done that once already, so it cannot then throw.

#include "ops/math/binary.h"

namespace circlet {

// Brings one input to a scale that it shares with the other.
struct ScaledInput {
  int32_t zero_point = 0;
  int32_t left_shift = 0;  // Room for the fraction: 20 bits for 8-bit ADD, 15 for int16.
  Multiplier multiplier;   // Its shift is not positive.

  int32_t operator()(int32_t x) const {
    return Rescale((x - zero_point) << left_shift, multiplier);
  }
};

// Takes an accumulator to a stored value.
struct ScaledOutput {
  Multiplier multiplier;
  int32_t zero_point = 0;
  Range<int32_t> range;  // With the fused activation.

  int32_t Store(int64_t steps) const {
    return static_cast<int32_t>(Range<int64_t>{range.min, range.max}.Clamp(steps + zero_point));
  }
  int32_t operator()(int32_t x) const { return Store(Rescale(x, multiplier)); }
};

// ADD and SUB.
struct QuantizedAdd {
  explicit QuantizedAdd(const BoundNode& node);
  int32_t operator()(int32_t x, int32_t y) const {
    return output(subtract ? a(x) - b(y) : a(x) + b(y));
  }

  ScaledInput a;
  ScaledInput b;
  ScaledOutput output;
  bool subtract = false;
};

struct QuantizedMul {
  explicit QuantizedMul(const BoundNode& node);
  int32_t operator()(int32_t x, int32_t y) const {
    return output((x - a_zero_point) * (y - b_zero_point));
  }

  int32_t a_zero_point = 0;
  int32_t b_zero_point = 0;
  ScaledOutput output;
};

struct QuantizedDiv {
  explicit QuantizedDiv(const BoundNode& node);
  int32_t operator()(int32_t x, int32_t y) const;  // Throws if y stands for zero.

  int32_t a_zero_point = 0;
  int32_t b_zero_point = 0;
  ScaledOutput output;
};

struct QuantizedSquaredDifference {
  explicit QuantizedSquaredDifference(const BoundNode& node);
  int32_t operator()(int32_t x, int32_t y) const {
    const int32_t difference = a(x) - b(y);
    return output(difference * difference);
  }

  ScaledInput a;
  ScaledInput b;
  ScaledOutput output;
};

struct QuantizedPrelu {
  explicit QuantizedPrelu(const BoundNode& node);
  int32_t operator()(int32_t x, int32_t alpha) const {
    const int32_t value = x - zero_point;
    return value >= 0 ? positive(value) : negative(value * (alpha - alpha_zero_point));
  }

  int32_t zero_point = 0;
  int32_t alpha_zero_point = 0;
  ScaledOutput positive;
  ScaledOutput negative;
};

// A comparison of quantized inputs is that of a(x) with b(y).
struct QuantizedComparison {
  explicit QuantizedComparison(const BoundNode& node);

  ScaledInput a;
  ScaledInput b;
};

}  // namespace circlet
