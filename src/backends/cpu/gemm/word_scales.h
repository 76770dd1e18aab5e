#pragma once

#include "backends/cpu/kernels/integer_sum.h"
#include "base/memory.h"
#include "ops/nn/weights.h"

namespace circlet::cpu::integer {

// An int16 operand is multiplied as two planes of unsigned bytes, those of its values plus 2^15.
// These are the planes' zero points, and the most terms for which their sums fit 32 bits.
inline constexpr uint8_t kPlaneZeros[2] = {0, 0x80};
inline constexpr Index kMaxPlaneDepth = INT32_MAX / (255 * 255) - 1;

// How the sums of an int16 layer become its outputs. The bias is constant.
class WordScales {
 public:
  // Column i takes the bias and multiplier of channel i % operands.channels().
  WordScales(const WeightedOperands& operands, Index columns);

  const ColumnScales& columns() const { return columns_; }

 private:
  AlignedArray<int32_t> mantissas_, shifts_, low_addends_, high_addends_;
  ColumnScales columns_;
};

}  // namespace circlet::cpu::integer
