// The per-channel constants that turn sums of products into bytes.
#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/kernels/layout.h"
#include "backends/cpu/machine/index.h"
#include "base/memory.h"
#include "ops/fixed_point.h"

namespace circlet::cpu {

// The arithmetic of a layer with weights, apart from the weights.
struct LayerArithmetic {
  ByteFormat input;
  std::span<const int32_t> bias;            // Empty for none.
  std::span<const Multiplier> multipliers;  // One for each channel.
  ByteRange output;
};

class ChannelConstants {
 public:
  // `weight_sums` starts at `first_channel`, and goes round again after the last channel.
  // A sum has `depth` products. Throws if the vector formula could overflow for some sum.
  ChannelConstants(const DotLayout& layout, const LayerArithmetic& arithmetic,
                   std::span<const int32_t> weight_sums, Index depth, Index first_channel);

  // What each channel's sum starts from: its bias, the input's zero point and any SumOffset.
  const int32_t* terms() const { return terms_.data(); }
  const ChannelScales& scales() const { return scales_; }

 private:
  void PrepareFloatScaling(std::span<const int64_t> largest_sums);

  AlignedArray<int32_t> terms_;
  AlignedArray<int32_t> multipliers_;
  AlignedArray<int32_t> exponents_;
  AlignedArray<bool> by_floats_;
  AlignedArray<float> factors_;
  ChannelScales scales_;
};

// Throws unless scaling.h is exact for all sums up to `largest`. It is not for a negative
// multiplier, nor where a huge sum and a huge rounding term overflow together.
void RequireVectorScaling(Multiplier multiplier, int64_t largest);

}  // namespace circlet::cpu
