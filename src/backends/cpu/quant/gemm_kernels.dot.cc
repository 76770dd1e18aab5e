#include "backends/cpu/quant/gemm_kernels.h"

#include <algorithm>

#include "backends/cpu/quant/gemm_amx.h"
#include "backends/cpu/quant/gemm_store.h"
#include "backends/cpu/quant/intrinsics.h"

CIRCLET_SIMD_BEGIN

constexpr int kPanelVectors = DotLayoutOf(kTargetIsa).panel_vectors;
constexpr hn::FixedTag<uint8_t, kVectorBytes / 2> kHalfU8;
constexpr hn::FixedTag<int8_t, kVectorBytes / 2> kHalfI8;

HWY_INLINE void StageVector(const uint8_t* from, size_t count, uint8_t flip, uint8_t* to) {
  if constexpr (kGroup == 4) {
    StoreUpTo(LoadUpTo(kU8, from, count) ^ hn::Set(kU8, flip), kU8, to, count);
  } else {
    const VI16 words = hn::PromoteTo(kI16, LoadUpTo(kHalfU8, from, count)) ^ hn::Set(kI16, flip);
    StoreUpTo(hn::BitCast(kU8, words), kU8, to, 2 * count);
  }
}

void Stage(const uint8_t* from, size_t count, uint8_t flip, uint8_t* to) {
  constexpr size_t kStep = kLanes * kGroup;
  if (count < kStep) return StageVector(from, count, flip, to);
  const size_t last = count - kStep;
  for (size_t i = 0; i < last; i += kStep) StageVector(from + i, kStep, flip, to + i * 4 / kGroup);
  StageVector(from + last, kStep, flip, to + last * (4 / kGroup));
}

HWY_INLINE VI32 LoadWidened(const int8_t* weights, VI16 zero_point) {
  return hn::BitCast(kI32, hn::PromoteTo(kI16, hn::LoadU(kHalfI8, weights)) - zero_point);
}

void Widen(const int8_t* from, size_t vectors, int zero_point, int8_t* to) {
  const VI16 zero = hn::Set(kI16, static_cast<int16_t>(zero_point));
#pragma GCC unroll 4
  for (size_t i = 0; i < vectors; ++i) {
    hn::StoreU(LoadWidened(from + i * kVectorBytes / 2, zero), kI32,
               reinterpret_cast<int32_t*>(to) + i * kLanes);
  }
}

void SumRows(const PatchRows& rows, int32_t factor, int32_t* terms) {
  const VI32 ones = hn::Set(kI32, 0x01010101);
  const int bytes = rows.segment_groups * 4;
  for (int row = 0; row < rows.rows; ++row) {
    VI32 sum = hn::Zero(kI32);
    for (int segment = 0; segment < rows.segments; ++segment) {
      const uint8_t* from = rows.data + rows.row_offsets[row] + rows.segment_offsets[segment];
      for (int i = 0; i < bytes; i += kVectorBytes) {
        sum = Dot(sum, hn::BitCast(kI32, LoadUpTo(kU8, from + i, bytes - i)), ones);
      }
    }
    const auto total = static_cast<uint32_t>(hn::GetLane(hn::SumOfLanes(kI32, sum)));
    terms[row] = static_cast<int32_t>(total * static_cast<uint32_t>(factor));
  }
}

struct Product {
  const PatchRows& rows;
  const WeightPanel& panel;
  const int32_t* column_terms;
  const int32_t* row_terms;
  int32_t* sums;
};

// A tile of sums that lives in registers.
template <int kRows, int kVectors>
struct Sums {
  HWY_INLINE Sums(const Product& product, int first_row) {
    CIRCLET_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
      at[i] = hn::LoadU(kI32, product.column_terms + i % kVectors * kLanes);
    }
    if (kGroup == 2 || product.row_terms == nullptr) return;
    CIRCLET_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
      at[i] += hn::Set(kI32, product.row_terms[first_row + i / kVectors]);
    }
  }

  HWY_INLINE void Store(int32_t* to) const {
    CIRCLET_UNROLL for (int i = 0; i < kRows * kVectors; ++i)
        hn::StoreU(at[i], kI32, to + i * kLanes);
  }

  VI32 at[kRows * kVectors];
};

// Multiplies kRows rows at a time from `row` on, and returns the first row that it left.
template <int kRows, int kVectors, bool kWidens>
HWY_NOINLINE int MultiplyTiles(const Product& product, int row, int end_row) {
  constexpr int kWeightBytes = kWidens ? kVectorBytes / 2 : kVectorBytes;
  // The next panel is fetched over the first four to eight tiles.
  constexpr int kPrefetchBytes = kVectorBytes * kVectors / 4 * kGroup / 4;
  const PatchRows& rows = product.rows;
  const VI16 zero_point = hn::Set(kI16, static_cast<int16_t>(product.panel.zero_point));
  const ptrdiff_t segment_bytes = rows.segment_groups * 4;
  const uintptr_t quarter_panel = size_t{1} * kPrefetchBytes * rows.segment_groups * rows.segments;
  for (; row + kRows <= end_row; row += kRows) {
    Sums<kRows, kVectors> sums(product, row);
    const uint8_t* inputs[kRows];
    CIRCLET_UNROLL for (int r = 0; r < kRows; ++r) inputs[r] =
        rows.data + rows.row_offsets[row + r];
    const int8_t* weights = product.panel.data;
    uintptr_t upcoming =
        reinterpret_cast<uintptr_t>(product.panel.upcoming) + row / kRows % 4 * quarter_panel;
    const int32_t* segment = rows.segment_offsets;
    const int32_t* const end_segment = segment + rows.segments;
    do {
      ptrdiff_t at = *segment;
      const ptrdiff_t end = at + segment_bytes;
      do {
        VI32 w[kVectors];
        CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v, weights += kWeightBytes) {
          w[v] = kWidens ? LoadWidened(weights, zero_point)
                         : hn::LoadU(kI32, reinterpret_cast<const int32_t*>(weights));
        }
        if constexpr (kRows > kMaxRowsWithoutWidening && kVectors == kPanelVectors) {
          __builtin_prefetch(reinterpret_cast<const void*>(upcoming), 0, 2);
          upcoming += kPrefetchBytes;
        }
        CIRCLET_UNROLL for (int r = 0; r < kRows; ++r) {
          const VI32 input = BroadcastLane(inputs[r] + at);
          CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
            sums.at[r * kVectors + v] = Dot(sums.at[r * kVectors + v], input, w[v]);
          }
        }
        at += 4;
      } while (at != end);
    } while (++segment != end_segment);
    sums.Store(product.sums + row * kVectors * kLanes);
  }
  return row;
}

template <int kVectors>
void MultiplyPanel(const Product& product) {
  // Narrow panels take more rows, to cover the dot product's latency.
  constexpr int kRows = kVectors * 2 <= kPanelVectors ? 8 : 6;
  const int end = product.rows.rows;
  int row = 0;
  if constexpr (kGroup == 2) {
    if (!product.panel.widened) {
      row = MultiplyTiles<kMaxRowsWithoutWidening, kVectors, true>(product, row, end);
      MultiplyTiles<1, kVectors, true>(product, row, end);
      return;
    }
  }
  row = MultiplyTiles<kRows, kVectors, false>(product, row, end);
  if (end - row >= 4) row = MultiplyTiles<4, kVectors, false>(product, row, end);
  if (end - row >= 2) row = MultiplyTiles<2, kVectors, false>(product, row, end);
  if (end - row >= 1) MultiplyTiles<1, kVectors, false>(product, row, end);
}

void Multiply(const PatchRows& rows, const WeightPanel& panel, const int32_t* column_terms,
              const int32_t* row_terms, int32_t* sums) {
  const Product product{rows, panel, column_terms, row_terms, sums};
  if constexpr (kPanelVectors == 4) {
    if (panel.vectors == 4) return MultiplyPanel<4>(product);
    if (panel.vectors == 3) return MultiplyPanel<3>(product);
  }
  if (panel.vectors == 2) return MultiplyPanel<2>(product);
  MultiplyPanel<1>(product);
}

constexpr GemmKernels kKernels = {.stage = Stage,
                                  .widen = Widen,
                                  .sum_rows = SumRows,
                                  .multiply = Multiply,
                                  .store_bytes = StoreBytes,
                                  .store_floats = StoreFloats,
                                  .tiles = kTileKernels};

CIRCLET_SIMD_END

CIRCLET_EXPORT_KERNELS(GemmKernels, kKernels)
