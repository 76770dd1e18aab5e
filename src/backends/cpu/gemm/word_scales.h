#pragma once

#include "backends/cpu/kernels/integer_sum.h"
#include "base/memory.h"
#include "ops/nn/weights.h"

namespace circlet::cpu::integer {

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
