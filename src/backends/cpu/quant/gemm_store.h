// The last stage of a matrix product: from a tile of sums to bytes or floats.
#pragma once

#include <algorithm>

#include "backends/cpu/quant/gemm_kernels.h"
#include "backends/cpu/quant/scaling.h"
#include "backends/cpu/simd/math.h"

CIRCLET_SIMD_BEGIN

HWY_INLINE int SumStride(const SumTile& tile) { return (tile.columns + kLanes - 1) & -kLanes; }

// Stores two whole vectors of columns as one half of `bytes`.
template <int kHalf>
HWY_INLINE void StoreHalf(VU8 bytes, uint8_t* to) {
  constexpr hn::Half<decltype(kU8)> kHalfTag;
  hn::StoreU(kHalf == 0 ? hn::LowerHalf(bytes) : hn::UpperHalf(kHalfTag, bytes), kHalfTag, to);
}

// Stores kVectors vectors of columns from `column` of the tile on. Four vectors make a vector of
// bytes, so 4 / kVectors rows go together. Only a single vector may be partial.
template <int kVectors, bool kRectified>
HWY_NOINLINE void StoreColumns(const SumTile& tile, int column, const ChannelScales& scales,
                               uint8_t* out, size_t stride) {
  constexpr int kRows = 4 / kVectors;
  Scaling<kRectified> scaling[kVectors];
  CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
    scaling[v] = Scaling<kRectified>(scales, tile.first_column + column + v * kLanes);
  }
  const Narrowing<kRectified> narrowing(scales.range);
  const int count = std::min(tile.columns - column, kLanes);
  // A tile that is too short repeats its row; otherwise the last step overlaps the one before.
  const bool is_short = tile.rows < kRows;
  const size_t sum_stride = SumStride(tile);
  const size_t next_sums = is_short ? 0 : sum_stride;
  const size_t next_out = is_short ? 0 : stride;
  const size_t step = is_short ? 1 : kRows;
  const size_t last = tile.rows - step;
  const int32_t* const first_sums = tile.sums + column;
  out += tile.first_row * stride + tile.first_column + column;
  for (size_t row = 0;; row = std::min(row + step, last)) {
    const int32_t* sums = first_sums + row * sum_stride;
    VI32 results[4];
    CIRCLET_UNROLL for (int i = 0; i < 4; ++i) {
      results[i] = scaling[i % kVectors].Apply(
          hn::Load(kI32, sums + i / kVectors * next_sums + i % kVectors * kLanes));
    }
    const VU8 bytes = narrowing.Quarters(results[0], results[1], results[2], results[3]);
    uint8_t* to = out + row * stride;
    if constexpr (kVectors == 4) {
      hn::StoreU(bytes, kU8, to);
    } else if constexpr (kVectors == 2) {
      StoreHalf<0>(bytes, to);
      StoreHalf<1>(bytes, to + next_out);
    } else {
      StoreQuarters(bytes, {to, to + next_out, to + 2 * next_out, to + 3 * next_out}, count);
    }
    if (row == last) return;
  }
}

template <bool kRectified>
void StoreAllColumns(const SumTile& tile, const ChannelScales& scales, uint8_t* out,
                     size_t stride) {
  if constexpr (DotLayoutOf(kTargetIsa).panel_vectors == 4) {
    if (tile.columns == 4 * kLanes)
      return StoreColumns<4, kRectified>(tile, 0, scales, out, stride);
  }
  int column = 0;
  for (; column + 2 * kLanes <= tile.columns; column += 2 * kLanes) {
    StoreColumns<2, kRectified>(tile, column, scales, out, stride);
  }
  for (; column < tile.columns; column += kLanes) {
    StoreColumns<1, kRectified>(tile, column, scales, out, stride);
  }
}

void StoreBytes(const SumTile& tile, const ChannelScales& scales, uint8_t* out, size_t stride) {
  (scales.rectified ? StoreAllColumns<true> : StoreAllColumns<false>)(tile, scales, out, stride);
}

void StoreFloats(const SumTile& tile, const FloatScales& scales, float* out, size_t stride) {
  const VF32 min = Splat(scales.min);
  const VF32 max = Splat(scales.max);
  const int sum_stride = SumStride(tile);
  for (int i = 0; i < tile.columns; i += kLanes) {
    const int column = tile.first_column + i;
    const size_t count = tile.columns - i;
    const VI32 weight_sum = LoadUpTo(kI32, scales.weight_sums + column, count);
    const VF32 column_scale = LoadUpTo(kF32, scales.column_scales + column, count);
    const VF32 bias = scales.bias ? LoadUpTo(kF32, scales.bias + column, count) : hn::Zero(kF32);
    int entry = tile.first_row / scales.rows_per_scale;
    int rows_left = scales.rows_per_scale - tile.first_row % scales.rows_per_scale;
    for (int row = 0; row < tile.rows; ++row) {
      const VI32 sum = hn::Load(kI32, tile.sums + row * sum_stride + i) -
                       weight_sum * hn::Set(kI32, scales.row_zero_points[entry]);
      const VF32 scale = column_scale * Splat(scales.row_scales[entry]);
      const VF32 result = hn::MulAdd(hn::ConvertTo(kF32, sum), scale, bias);
      StoreUpTo(Clamp(result, min, max), kF32, out + (tile.first_row + row) * stride + column,
                count);
      if (--rows_left == 0) {
        rows_left = scales.rows_per_scale;
        ++entry;
      }
    }
  }
}

CIRCLET_SIMD_END
