#include "backends/cpu/quant/channel_constants.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"

namespace circlet::cpu {

void RequireVectorScaling(Multiplier multiplier, int64_t largest) {
  const int64_t half = multiplier.shift < 0 ? int64_t{1} << (-multiplier.shift - 1) : 0;
  const auto sum = static_cast<int32_t>(std::min<int64_t>(largest, INT32_MAX));
  RequireSupported(
      multiplier.mantissa >= 0 && DoublingHighMul(sum, multiplier.mantissa) + half <= INT32_MAX,
      "the rescaling factor is negative, or too small for sums as large as {}", largest);
}

ChannelConstants::ChannelConstants(const DotLayout& layout, const LayerArithmetic& arithmetic,
                                   std::span<const int32_t> weight_sums, Index depth,
                                   Index first_channel)
    : terms_(RoundUp(weight_sums.size(), layout.lanes)),
      multipliers_(terms_.size()),
      exponents_(terms_.size()),
      scales_{.multipliers = multipliers_.data(),
              .exponents = exponents_.data(),
              .range = arithmetic.output,
              .rectified = arithmetic.output.min == arithmetic.output.zero_point} {
  const int64_t zero =
      layout.Multiplicand(arithmetic.input.zero_byte(), arithmetic.input.is_signed);
  const Index channels = std::ssize(arithmetic.multipliers);
  for (size_t i = 0; i < weight_sums.size(); ++i) {
    const Index column = first_channel + static_cast<Index>(i);
    const Index channel = column < channels ? column : column % channels;
    const Multiplier multiplier = arithmetic.multipliers[channel];
    const int64_t bias = arithmetic.bias.empty() ? 0 : arithmetic.bias[channel];
    RequireVectorScaling(multiplier, std::abs(bias) + depth * 255 * 255);
    terms_[i] = static_cast<int32_t>(bias - zero * weight_sums[i] + SumOffset(multiplier.shift));
    multipliers_[i] = multiplier.mantissa;
    exponents_[i] = multiplier.shift;
    scales_.rectified &= multiplier.shift <= 0;
  }
}

}  // namespace circlet::cpu
