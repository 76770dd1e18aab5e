#include "backends/cpu/kernels/int8_gemm.h"

#include <algorithm>

#include "backends/cpu/kernels/int8_gemm_store.h"
#include "backends/cpu/kernels/int8_gemm_tile.h"
#include "backends/cpu/kernels/x86/int8_gemm_amx.h"
#include "backends/cpu/kernels/x86/int8_gemm_clipped.h"

CIRCLET_SIMD_BEGIN

template <int kGroupSize>
HWY_INLINE void StageVector(const uint8_t* from, size_t count, uint8_t flip, uint8_t* to) {
  if constexpr (kGroupSize == 4) {
    StoreUpTo(LoadUpTo(kU8, from, count) ^ hn::Set(kU8, flip), kU8, to, count);
  } else {
    constexpr hn::FixedTag<uint8_t, kVectorBytes / 2> kHalf;
    const VI16 words = hn::PromoteTo(kI16, LoadUpTo(kHalf, from, count)) ^ hn::Set(kI16, flip);
    StoreUpTo(hn::BitCast(kU8, words), kU8, to, 2 * count);
  }
}

template <int kGroupSize>
void Stage(const uint8_t* from, size_t count, uint8_t flip, uint8_t* to) {
  constexpr size_t kStep = kLanes * kGroupSize;
  constexpr size_t kBytes = 4 / kGroupSize;
  if (count < kStep) return StageVector<kGroupSize>(from, count, flip, to);
  const size_t last = count - kStep;
  for (size_t i = 0; i < last; i += kStep)
    StageVector<kGroupSize>(from + i, kStep, flip, to + i * kBytes);
  StageVector<kGroupSize>(from + last, kStep, flip, to + last * kBytes);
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
        sum = Dot<4>(sum, LoadLanesUpTo(from + i, (bytes - i) / 4), ones);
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

// Multiplies kRows rows at a time from `row` on, and returns the first row that it left.
template <Operands kOperands, int kRows, int kVectors>
HWY_NOINLINE ptrdiff_t MultiplyTiles(const Product& product, ptrdiff_t row) {
  using Tile = RegisterTile<kOperands, kRows, kVectors>;
  const PatchRows rows = product.rows;
  const ptrdiff_t segment_bytes = rows.segment_groups * 4;
  const int32_t* const end_segment = rows.segment_offsets + rows.segments;
  WeightCursor cursor = {.zero_point =
                             hn::Set(kI16, static_cast<int16_t>(product.panel.zero_point))};
  for (int tiles = 0; row + kRows <= rows.rows; row += kRows) {
    Tile tile(product.column_terms, product.row_terms ? product.row_terms + row : nullptr);
    const uint8_t* inputs[kRows];
    CIRCLET_UNROLL for (int r = 0; r < kRows; ++r) {
      inputs[r] = rows.data;
      Advance(inputs[r], rows.row_offsets[row + r]);
    }
    cursor.weights = product.panel.data;
    if (tiles++ % 4 == 0) cursor.upcoming = reinterpret_cast<uintptr_t>(product.panel.upcoming);
    const int32_t* segment = rows.segment_offsets;
    do {
      tile.Add(inputs, *segment, *segment + segment_bytes, cursor);
    } while (++segment != end_segment);
    tile.Store(product.sums + row * kVectors * kLanes);
  }
  return row;
}

template <Operands kOperands, int kVectors>
void MultiplyPanel(const Product& product) {
  const int end = product.rows.rows;
  ptrdiff_t row = 0;
  if constexpr (kOperands != Operands::kWordsAndByteWeights) {
    // Narrow panels take more rows, to cover the dot product's latency. pmaddubsw needs spare
    // registers, and so takes fewer.
    constexpr bool kCramped =
        kOperands == Operands::kBytes && kGroup == 2 && kVectorRegisters == 16;
    constexpr int kRows = kVectors * 2 <= kPanelVectors ? 8 : kCramped ? 4 : 6;
    row = MultiplyTiles<kOperands, kRows, kVectors>(product, row);
    if (end - row >= 4) row = MultiplyTiles<kOperands, 4, kVectors>(product, row);
  }
  if (end - row >= 2) row = MultiplyTiles<kOperands, 2, kVectors>(product, row);
  if (end - row >= 1) MultiplyTiles<kOperands, 1, kVectors>(product, row);
}

template <Operands kOperands>
void Multiply(const PatchRows& rows, const WeightPanel& panel, const int32_t* column_terms,
              const int32_t* row_terms, int32_t* sums) {
  if constexpr (kOperands == Operands::kWords) {
    if (!panel.widened)
      return Multiply<Operands::kWordsAndByteWeights>(rows, panel, column_terms, row_terms, sums);
  }
  const Product product{rows, panel, column_terms, row_terms, sums};
  if constexpr (kPanelVectors == 4) {
    if (panel.vectors == 4) return MultiplyPanel<kOperands, 4>(product);
    if (panel.vectors == 3) return MultiplyPanel<kOperands, 3>(product);
  }
  if (panel.vectors == 2) return MultiplyPanel<kOperands, 2>(product);
  MultiplyPanel<kOperands, 1>(product);
}

constexpr GemmKernels::ForGroup kForBytes = {Stage<4>, Multiply<Operands::kBytes>};
#if defined(CIRCLET_MULTIPLIES_WORDS)
constexpr GemmKernels::ForGroup kForWords = {Stage<2>, Multiply<Operands::kWords>};
#else
constexpr GemmKernels::ForGroup kForWords = {};
#endif

constexpr GemmKernels kKernels = {.bytes = kForBytes,
                                  .words = kForWords,
                                  .widen = Widen,
                                  .sum_rows = SumRows,
                                  .store_bytes = StoreBytes,
                                  .store_floats = StoreFloats,
                                  .tiles = kTileKernels,
                                  .clipping = kClippingKernels};

CIRCLET_SIMD_END

CIRCLET_EXPORT_KERNELS(GemmKernels, kKernels)
