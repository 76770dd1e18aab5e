// The per-channel constants that turn sums of products into bytes.
#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/index.h"
#include "backends/cpu/quant/layout.h"
#include "base/memory.h"
#include "ops/fixed_point.h"

namespace circlet::cpu {

// The arithmetic of a layer with weights, apart from the weights.
struct LayerArithmetic {
  ByteFormat input;
  std::span<const int32_t> bias;            // Empty for none.
  std::span<const Multiplier> multipliers;  // One, or one for each channel.
  ByteRange output;
};

class ChannelConstants {
 public:
  // Channel i of `weight_sums` takes the constants of channel `first_channel + i % period`.
  // A sum has `depth` products. Throws if the vector formula could overflow for some sum.
  ChannelConstants(const DotLayout& layout, const LayerArithmetic& arithmetic,
                 std::span<const int32_t> weight_sums, Index depth, Index first_channel,
                 Index period);

  // What each channel's sum starts from: its bias, the input's zero point and SumOffset.
  const int32_t* terms() const { return terms_.data(); }
  const ChannelScales& scales() const { return scales_; }

 private:
  AlignedArray<int32_t> terms_;
  AlignedArray<int32_t> multipliers_;
  AlignedArray<int32_t> exponents_;
  ChannelScales scales_;
};

// Throws unless scaling.h is exact for all sums up to `largest`. It is not for a negative
// multiplier, nor where a huge sum and a huge rounding term overflow together.
void RequireVectorScaling(Multiplier multiplier, int64_t largest);

}  // namespace circlet::cpu
