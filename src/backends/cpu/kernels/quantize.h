// The loops that quantize a dynamic-range product's input; see gemm/quantizer.h.
#pragma once

#include <cstdint>

#include "backends/cpu/machine/index.h"
#include "ops/fixed_point.h"

namespace circlet::cpu::hybrid {

// `runs` runs of `count` floats, `stride` apart.
struct FloatRuns {
  const float* data;
  Index count;
  Index runs = 1;
  Index stride = 0;
};

struct QuantizeKernels {
  // Of the values and 0. Its maximum is infinite if one of them is not finite.
  Range<float> (*range)(const FloatRuns& values);
  // round(value * factor) + zero, with ties away from zero, saturated to int8, and plus 128 unless
  // `is_signed`. No product is huge or NaN. On 64-bit Arm, one within two ulps of a tie may count
  // as one. The runs of bytes follow each other.
  void (*quantize)(const FloatRuns& values, float factor, int zero, bool is_signed, uint8_t* bytes);
};

}  // namespace circlet::cpu::hybrid
