#include "backends/cpu/gemm/channel_constants.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <vector>

#include "base/error.h"

namespace circlet::cpu {
namespace {

// A sum of 2^23 or more must be impossible, or else give a result that is clamped anyway. Twice the
// result must fit 32 bits.
bool SuitsFloatScaling(int exponent, int64_t largest_sum) {
  if (exponent >= 0) return largest_sum < std::min(1 << 23, (1 << 30) >> exponent);
  return exponent >= -14 || largest_sum < 1 << 23;
}

}  // namespace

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
              .rectified = arithmetic.output.min == arithmetic.output.zero_point,
              .shifts_right = true} {
  const int64_t zero =
      layout.Multiplicand(arithmetic.input.zero_byte(), arithmetic.input.is_signed);
  const Index channels = std::ssize(arithmetic.multipliers);
  std::vector<int64_t> largest_sums(terms_.size());
  for (size_t i = 0; i < weight_sums.size(); ++i) {
    const Index column = first_channel + static_cast<Index>(i);
    const Index channel = column < channels ? column : column % channels;
    const Multiplier multiplier = arithmetic.multipliers[channel];
    const int64_t bias = arithmetic.bias.empty() ? 0 : arithmetic.bias[channel];
    largest_sums[i] = std::abs(bias) + depth * 255 * 255;
    RequireVectorScaling(multiplier, largest_sums[i]);
    terms_[i] = static_cast<int32_t>(bias - zero * weight_sums[i] + SumOffset(multiplier.shift));
    multipliers_[i] = multiplier.mantissa;
    exponents_[i] = multiplier.shift;
    scales_.rectified &= multiplier.shift <= 0;
    scales_.shifts_right &= multiplier.shift < 0 || multiplier.mantissa == 0;
  }
  if (layout.scales_by_floats()) PrepareFloatScaling(largest_sums);
}

void ChannelConstants::PrepareFloatScaling(std::span<const int64_t> largest_sums) {
  const Index count = std::ssize(largest_sums);
  by_floats_ = AlignedArray<bool>(DivideUp(count, kFloatScalingBlock));
  std::fill(by_floats_.begin(), by_floats_.end(), true);
  for (Index i = 0; i < count; ++i) {
    by_floats_[i / kFloatScalingBlock] &= SuitsFloatScaling(exponents_[i], largest_sums[i]);
  }
  factors_ = AlignedArray<float>(3 * count);
  for (Index i = 0; i < count; ++i) {
    if (!by_floats_[i / kFloatScalingBlock]) continue;
    const int exponent = exponents_[i];
    const float unit = std::bit_cast<float>((127 + exponent - 30) << 23);  // 2^(exponent - 30)
    factors_[i] = static_cast<float>(multipliers_[i] & ~0x7F) * unit;
    factors_[count + i] = static_cast<float>(multipliers_[i] & 0x7F) * unit;
    factors_[2 * count + i] = exponent < 0 ? 0x1p30f * unit : 0;
    terms_[i] = static_cast<int32_t>(terms_[i] - SumOffset(exponent));
  }
  scales_.by_floats = by_floats_.data();
  scales_.high_factors = factors_.data();
  scales_.low_factors = factors_.data() + count;
  scales_.nudges = factors_.data() + 2 * count;
}

}  // namespace circlet::cpu
