#include "backends/cpu/gemm/word_scales.h"

namespace circlet::cpu::integer {

WordScales::WordScales(const WeightedOperands& operands, Index columns)
    : mantissas_(columns + kSpareTotals),
      shifts_(mantissas_.size()),
      low_addends_(mantissas_.size()),
      high_addends_(mantissas_.size()) {
  const Requantization requantization = RequantizationOf(operands);
  const Operand* bias = operands.bias;
  for (Index column = 0; column < columns; ++column) {
    const Index channel = column % operands.channels();
    Multiplier multiplier = requantization.multipliers[channel];
    // The bias may be anything, so it is multiplied modulo 2^64.
    uint64_t addend = bias ? IntegerAt(bias->data.data(), bias->dtype, channel) : 0;
    if (requantization.wide) {
      // A factor of one mantissa, without a fraction, shows how RescaleWide shortens it.
      const int32_t mantissa = RescaleWide(2, {multiplier.mantissa, 14});
      multiplier = {mantissa, 15 - multiplier.shift};
      addend = addend * mantissa + (uint64_t{1} << (multiplier.shift - 1));
    }
    mantissas_[column] = multiplier.mantissa;
    shifts_[column] = multiplier.shift;
    low_addends_[column] = static_cast<int32_t>(addend);
    high_addends_[column] = static_cast<int32_t>(addend >> 32);
  }
  columns_ = {.wide = requantization.wide,
              .mantissas = mantissas_.data(),
              .shifts = shifts_.data(),
              .low_addends = low_addends_.data(),
              .high_addends = high_addends_.data(),
              .zero_point = requantization.zero_point,
              .range = requantization.range};
}

}  // namespace circlet::cpu::integer
