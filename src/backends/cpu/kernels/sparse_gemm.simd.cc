#include "backends/cpu/kernels/sparse_gemm.h"

#include <array>
#include <utility>

#include "backends/cpu/kernels/float_gemm_tile.h"
#include "backends/cpu/simd/transpose.h"

CIRCLET_SIMD_BEGIN

using f32::SparsePair;

// Eight sums cover the latency of a multiply-add. Wide vectors get them by taking the two weights
// of a pair apart, so that a tile of many channels stays in L1.
constexpr int kWays = kVectorBytes == 16 ? 1 : 2;
constexpr int kTileVectors = 8 / kWays;
constexpr int kTilePixels = kTileVectors * kLanes;

template <int kVectors>
void MultiplyVectors(std::span<const int32_t> counts, const SparsePair* pair, const float* bias,
                     const float* tile, float* to) {
  for (const int32_t count : counts) {
    VF32 sums[kWays][kVectors];
    CIRCLET_UNROLL for (int i = 0; i < kWays * kVectors; ++i) {
      sums[i / kVectors][i % kVectors] = i < kVectors ? Splat(*bias) : hn::Zero(kF32);
    }
    for (const SparsePair* const end = pair + count; pair != end; ++pair) {
      CIRCLET_UNROLL for (int i = 0; i < 2; ++i) {
        const auto* row = reinterpret_cast<const char*>(tile);
        Advance(row, pair->offsets[i]);
        const VF32 weight = Splat(pair->weights[i]);
        CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
          const VF32 x = hn::Load(kF32, reinterpret_cast<const float*>(row) + v * kLanes);
          sums[i % kWays][v] = hn::MulAdd(x, weight, sums[i % kWays][v]);
        }
      }
    }
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      hn::Store(kWays == 1 ? sums[0][v] : sums[0][v] + sums[kWays - 1][v], kF32, to + v * kLanes);
    }
    ++bias, to += kTilePixels;
  }
}

template <int... kIndex>
constexpr auto ByVectors(std::integer_sequence<int, kIndex...>) {
  return std::array{MultiplyVectors<kIndex + 1>...};
}

void MultiplySparse(std::span<const int32_t> counts, const SparsePair* pairs, const float* bias,
                    const float* tile, Index pixels, float* sums) {
  static constexpr auto kByVectors = ByVectors(std::make_integer_sequence<int, kTileVectors>());
  kByVectors[(pixels - 1) / kLanes](counts, pairs, bias, tile, sums);
}

template <int kVectors>
void FinishVectors(const PanelArgs args, const float* sums, Index pixels) {
  const auto finish = [&](Index pixel, auto& tile) CIRCLET_INLINE_LAMBDA {
    FinishTile(args, args.addend ? args.addend + pixel * args.addend_stride : nullptr,
               args.c + pixel * args.c_stride, tile);
  };
  for (Index pixel = 0; pixel < pixels; pixel += 4) {
    VF32 tile[4][kVectors];
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      const float* columns[kLanes];
      CIRCLET_UNROLL for (int c = 0; c < kLanes; ++c) {
        columns[c] = sums + pixel + (v * kLanes + c) * kTilePixels;
      }
      VF32 rows[4];
      TransposeQuads(columns, 0, rows);
      CIRCLET_UNROLL for (int i = 0; i < 4; ++i) tile[i][v] = rows[i];
    }
    if (HWY_LIKELY(pixel + 4 <= pixels)) {
      finish(pixel, tile);
      continue;
    }
    CIRCLET_UNROLL for (int i = 0; i < 3; ++i) {
      VF32 row[1][kVectors];
      CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) row[0][v] = tile[i][v];
      if (pixel + i < pixels) finish(pixel + i, row);
    }
  }
}

void Finish(const PanelArgs& args, const float* sums, Index pixels) {
  WithVectors(args.cols,
              [&](auto vectors) { FinishVectors<decltype(vectors)::value>(args, sums, pixels); });
}

constexpr f32::SparseKernels kKernels = {.tile_pixels = kTilePixels,
                                         .panel_cols = kPanelVectors * kLanes,
                                         .multiply = MultiplySparse,
                                         .finish = Finish};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(f32::SparseKernels, kKernels)
