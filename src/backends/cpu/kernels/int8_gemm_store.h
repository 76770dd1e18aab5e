// The last stage of a matrix product: from a tile of sums to bytes or floats.
#pragma once

#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels/int8_gemm.h"
#include "backends/cpu/kernels/scaling.h"
#include "backends/cpu/simd/loops.h"
#include "backends/cpu/simd/math.h"
#include "backends/cpu/simd/registers.h"

CIRCLET_SIMD_BEGIN

HWY_INLINE int SumStride(const SumTile& tile) { return (tile.columns + kLanes - 1) & -kLanes; }

// The rows that `bytes` holds, when there are too few of them or of their columns.
template <int kVectors>
HWY_INLINE void StoreParts(VU8 bytes, int rows, int columns, uint8_t* to, size_t stride) {
  constexpr hn::FixedTag<uint8_t, kVectors * kLanes> kRow;
  HWY_ALIGN uint8_t stored[kVectorBytes];
  hn::Store(bytes, kU8, stored);
  for (int row = 0; row < rows; ++row) {
    StoreFirst(hn::Load(kRow, stored + row * kVectors * kLanes), kRow, to + row * stride, columns);
  }
}

template <int kVectors>
HWY_INLINE void StoreRows(VU8 bytes, uint8_t* to, size_t stride) {
  if constexpr (kVectors == 4) {
    hn::StoreU(bytes, kU8, to);
  } else if constexpr (kVectors == 2) {
    constexpr hn::Half<decltype(kU8)> kHalf;
    hn::StoreU(hn::LowerHalf(bytes), kHalf, to);
    hn::StoreU(hn::UpperHalf(kHalf, bytes), kHalf, to + stride);
  } else {
    StoreQuarters(bytes, {to, to + stride, to + 2 * stride, to + 3 * stride}, kLanes);
  }
}

// Stores kVectors vectors of columns from `column` of the tile on. Four vectors make a vector of
// bytes, so 4 / kVectors rows go together, and up to three rows of sums are read beyond the last.
template <typename S, int kVectors>
HWY_NOINLINE void StoreColumns(const SumTile& tile, int column, const ChannelScales& scales,
                               uint8_t* out, size_t stride) {
  constexpr int kRows = 4 / kVectors;
  S scaling[kVectors];
  CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
    scaling[v] = S(scales, tile.first_column + column + v * kLanes);
  }
  const typename S::Narrow narrow(scales.range);
  const int columns = std::min(tile.columns - column, kVectors * kLanes);
  const int least_whole_rows = columns == kVectors * kLanes ? kRows : INT32_MAX;
  const size_t sum_stride = SumStride(tile);
  const int32_t* sums = tile.sums + column;
  out += tile.first_row * stride + tile.first_column + column;
  for (int rows = tile.rows; rows > 0; rows -= kRows) {
    VI32 results[4];
    CIRCLET_UNROLL for (int i = 0; i < 4; ++i) {
      results[i] = scaling[i % kVectors].Apply(hn::Load(kI32, sums + i % kVectors * kLanes));
      if (i % kVectors == kVectors - 1) Advance(sums, sum_stride);
    }
    const VU8 bytes = S::Quarters(narrow, results);
    if (HWY_LIKELY(rows >= least_whole_rows)) {
      StoreRows<kVectors>(bytes, out, stride);
    } else {
      StoreParts<kVectors>(bytes, std::min(rows, kRows), columns, out, stride);
    }
    Advance(out, kRows * stride);
  }
}

// A tile of one row may be wider than a panel.
template <typename S>
HWY_NOINLINE void StoreRow(const SumTile& tile, const ChannelScales& scales, uint8_t* out) {
  const typename S::Narrow narrow(scales.range);
  const ChannelScales held = scales;
  const int32_t* const sums = tile.sums;
  const ptrdiff_t first = tile.first_column;
  ForEachVector<kVectorBytes>(tile.columns, [&](size_t column, size_t count) CIRCLET_INLINE_LAMBDA {
    VI32 results[4];
    CIRCLET_UNROLL for (size_t v = 0; v < 4; ++v) {
      const size_t at = column + std::min(v * kLanes, (count - 1) & -kLanes);
      results[v] = S(held, first + static_cast<ptrdiff_t>(at)).Apply(hn::Load(kI32, sums + at));
    }
    StoreUpTo(S::Quarters(narrow, results), kU8, out + first + column, count);
  });
}

template <typename S>
struct StoreAllColumns {
  static void Run(const SumTile& tile, const ChannelScales& scales, uint8_t* out, size_t stride) {
    if (tile.rows == 1) return StoreRow<S>(tile, scales, out + tile.first_row * stride);
    // Only AVX-512 stores a part of a vector cheaply.
    const int columns = kVectorBytes == 64 ? SumStride(tile) : tile.columns;
    if constexpr (DotLayoutOf(kTargetIsa).panel_vectors == 4) {
      if (columns == 4 * kLanes) return StoreColumns<S, 4>(tile, 0, scales, out, stride);
    }
    int column = 0;
    for (; column + 2 * kLanes <= columns; column += 2 * kLanes) {
      StoreColumns<S, 2>(tile, column, scales, out, stride);
    }
    for (; column < columns; column += kLanes)
      StoreColumns<S, 1>(tile, column, scales, out, stride);
  }
};

void StoreBytes(const SumTile& tile, const ChannelScales& scales, uint8_t* out, size_t stride) {
  WithScaling<StoreAllColumns>(scales, tile.first_column, tile, scales, out, stride);
}

// kVectors vectors of columns from `column` of the tile on. The last may be short. kBounds is 1
// for a lower bound alone.
template <int kVectors, int kBounds>
HWY_NOINLINE void StoreFloatColumns(const SumTile& tile, int column, const FloatScales& scales,
                                    float* out, size_t stride) {
  const VF32 min = Splat(scales.min), max = Splat(scales.max);
  const float* const biases = scales.bias + tile.first_column + column;
  VI32 weight_sums[kVectors];
  VF32 column_scales[kVectors], bias[kVectors];
  CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
    const int at = tile.first_column + column + v * kLanes;
    weight_sums[v] = hn::LoadU(kI32, scales.weight_sums + at);
    column_scales[v] = hn::LoadU(kF32, scales.column_scales + at);
    bias[v] = hn::LoadU(kF32, biases + v * kLanes);
  }
  const size_t last_count = tile.columns - column - (kVectors - 1) * kLanes;
  const size_t sum_stride = SumStride(tile);
  const int32_t* sums = tile.sums + column;
  const int rows_per_scale = scales.rows_per_scale;
  const float* row_scale = scales.row_scales + tile.first_row / rows_per_scale;
  const int32_t* zero_point = scales.row_zero_points + tile.first_row / rows_per_scale;
  out += column;
  const auto store_row = [&](const VF32(&centered)[kVectors],
                             const VF32(&factors)[kVectors]) CIRCLET_INLINE_LAMBDA {
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      VF32 result =
          hn::MulAdd(centered[v], factors[v], ForAdding(bias[v], biases + v * kLanes, centered[v]));
      if constexpr (kBounds > 0) result = AtLeast(result, min);
      if constexpr (kBounds > 1) result = AtMost(result, max);
      StoreUpTo(result, kF32, out + v * kLanes, v + 1 < kVectors ? kLanes : last_count);
    }
    Advance(sums, sum_stride), Advance(out, stride);
  };
  VF32 centered[kVectors], factors[kVectors];
  if (HWY_ARCH_ARM && rows_per_scale == 1) {
    // Arm multiplies floats four times as fast as integers, and exactly as far as 2^24.
    for (int left = tile.rows; left > 0; --left) {
      const VF32 zero = Splat(static_cast<float>(*zero_point++)), scale = Splat(*row_scale++);
      CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
        centered[v] = hn::NegMulAdd(hn::ConvertTo(kF32, weight_sums[v]), zero,
                                    hn::ConvertTo(kF32, hn::Load(kI32, sums + v * kLanes)));
        factors[v] = column_scales[v] * scale;
      }
      store_row(centered, factors);
    }
    return;
  }
  for (int left = tile.rows, run = rows_per_scale - tile.first_row % rows_per_scale; left > 0;
       run = rows_per_scale) {
    VI32 offsets[kVectors];
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      offsets[v] = weight_sums[v] * hn::Set(kI32, *zero_point);
      factors[v] = column_scales[v] * Splat(*row_scale);
    }
    ++row_scale, ++zero_point;
    run = std::min(run, left);
    for (left -= run; run > 0; --run) {
      CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
        centered[v] = hn::ConvertTo(kF32, hn::Load(kI32, sums + v * kLanes) - offsets[v]);
      }
      store_row(centered, factors);
    }
  }
}

template <int kBounds>
void StoreAllFloats(const SumTile& tile, const FloatScales& scales, float* out, size_t stride) {
  constexpr int kVectors = DotLayoutOf(kTargetIsa).panel_vectors;
  int column = 0;
  for (; column + kVectors * kLanes <= SumStride(tile); column += kVectors * kLanes) {
    StoreFloatColumns<kVectors, kBounds>(tile, column, scales, out, stride);
  }
  for (; column < tile.columns; column += kLanes) {
    StoreFloatColumns<1, kBounds>(tile, column, scales, out, stride);
  }
}

void StoreFloats(const SumTile& tile, const FloatScales& scales, float* out, size_t stride) {
  (scales.max < INFINITY    ? StoreAllFloats<2>
   : scales.min > -INFINITY ? StoreAllFloats<1>
                            : StoreAllFloats<0>)(tile, scales, out, stride);
}

CIRCLET_SIMD_END
