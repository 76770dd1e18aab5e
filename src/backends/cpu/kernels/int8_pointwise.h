// Element-wise loops over 8-bit tensors. An output may have the address of an input.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels/layout.h"
#include "backends/cpu/machine/index.h"

namespace circlet::cpu {

// A Multiplier whose mantissa is not negative.
struct Factor {
  int32_t multiplier;
  int32_t exponent;
};

// A cheap estimate of a sum's result: (a * weights[0] + b * weights[1] + offset) >> bits, with the
// inputs taken as int8. The offset puts the estimate above the true value, by less than
// kEstimateSlack, so the result is right unless the bits shifted out are below kEstimateSlack.
struct SumEstimate {
  std::array<int32_t, 2> weights;
  int32_t offset;
  int bits;  // With 0, no estimate is ever trusted.
};
inline constexpr int32_t kEstimateSlack = 512;
// The magnitudes that an estimate's weights and its sums stay below.
inline constexpr double kEstimateWeightLimit = IsNative(Isa::kNeon) ? 127 << 14 : (1 << 23) - 1;
inline constexpr double kEstimateSumLimit = IsNative(Isa::kNeon) ? 0x1p29 : 0x1p31;

// The constants of ADD, SUB, SQUARED_DIFFERENCE or MUL. The last uses only `inputs`,
// `output_factor` and `range`.
struct BinaryConstants {
  std::array<ByteFormat, 2> inputs;
  Factor output_factor;
  ByteRange range;
  int left_shift;
  std::array<Factor, 2> input_factors;
  bool subtracts;
  SumEstimate estimate;
};

// Like runs of `count` elements, and for each operand the distance from one run to the next.
struct BinaryRuns {
  Index count;
  Index runs = 1;
  Index a_stride = 0;
  Index b_stride = 0;
  Index out_stride = 0;
};

struct PointwiseKernels {
  using Binary = void (*)(const BinaryConstants& constants, const uint8_t* a, const uint8_t* b,
                          uint8_t* out, const BinaryRuns& runs);
  Binary add;
  Binary multiply;
  Binary squared_difference;
  void (*quantize)(const float* in, float scale, const ByteRange& range, uint8_t* out,
                   size_t count);
  void (*dequantize)(const uint8_t* in, ByteFormat format, float scale, float* out, size_t count);
};

}  // namespace circlet::cpu
