// The 8-bit micro-kernels of x86.
#pragma once

#include "backends/cpu/kernels/int8_gemm_stage.h"
#include "backends/cpu/kernels/micro_kernels.h"
#include "backends/cpu/kernels/x86/int8_gemm_amx.h"
#include "backends/cpu/kernels/x86/int8_gemm_clipped.h"
#include "backends/cpu/kernels/x86/int8_tile.h"
#include "backends/cpu/simd/registers.h"

CIRCLET_SIMD_BEGIN

// Multiplies kRows rows at a time from `row` on, and returns the first row that it left.
template <Operands kOperands, int kRows, int kVectors>
HWY_NOINLINE ptrdiff_t MultiplyTiles(const PanelProduct& product, int32_t* sums, ptrdiff_t row) {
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
    tile.Store(sums + row * kVectors * kLanes);
  }
  return row;
}

template <Operands kOperands, int kVectors>
void MultiplyPanel(const PanelProduct& product, int32_t* sums) {
  const int end = product.rows.rows;
  ptrdiff_t row = 0;
  if constexpr (kOperands != Operands::kWordsAndByteWeights) {
    // Narrow panels take more rows, to cover the dot product's latency. pmaddubsw needs spare
    // registers, and so takes fewer.
    constexpr bool kCramped =
        kOperands == Operands::kBytes && kGroup == 2 && kVectorRegisters == 16;
    constexpr int kRows = kVectors * 2 <= kPanelVectors ? 8 : kCramped ? 4 : 6;
    row = MultiplyTiles<kOperands, kRows, kVectors>(product, sums, row);
    if (end - row >= 4) row = MultiplyTiles<kOperands, 4, kVectors>(product, sums, row);
  }
  if (end - row >= 2) row = MultiplyTiles<kOperands, 2, kVectors>(product, sums, row);
  if (end - row >= 1) MultiplyTiles<kOperands, 1, kVectors>(product, sums, row);
}

template <Operands kOperands>
void Multiply(const PanelProduct& product, int32_t* sums) {
  const WeightPanel& panel = product.panel;
  if constexpr (kOperands == Operands::kWords) {
    if (!panel.widened) return Multiply<Operands::kWordsAndByteWeights>(product, sums);
  }
  if constexpr (kPanelVectors == 4) {
    if (panel.vectors == 4) return MultiplyPanel<kOperands, 4>(product, sums);
    if (panel.vectors == 3) return MultiplyPanel<kOperands, 3>(product, sums);
  }
  if (panel.vectors == 2) return MultiplyPanel<kOperands, 2>(product, sums);
  MultiplyPanel<kOperands, 1>(product, sums);
}

constexpr Int8Loops ByteLoops(const ClippingKernels* clipping = nullptr) {
  DotLayout layout = DotLayoutOf(kTargetIsa);
  layout.group = 4;
  layout.clips = clipping != nullptr;
  return {.layout = layout,
          .stage = Stage<4>,
          .multiply = Multiply<Operands::kBytes>,
          .clipping = clipping};
}

constexpr MicroKernel Row(std::string_view name, DataType weights, const Int8Loops& loops) {
  return {.name = name, .input = DataType::kInt8, .weights = weights, .loops = loops};
}

#if defined(CIRCLET_MULTIPLIES_WORDS)

void Widen(const int8_t* from, size_t vectors, int zero_point, int8_t* to) {
  const VI16 zero = hn::Set(kI16, static_cast<int16_t>(zero_point));
#pragma GCC unroll 4
  for (size_t i = 0; i < vectors; ++i) {
    hn::StoreU(LoadWidened(from + i * kVectorBytes / 2, zero), kI32,
               reinterpret_cast<int32_t*>(to) + i * kLanes);
  }
}

// pmaddubsw cannot saturate on weights of four bits.
constexpr MicroKernel kMicroKernels[] = {
    Row("int4_pmaddubsw", DataType::kInt4, ByteLoops()),
    Row("int8_clipped", DataType::kInt8, ByteLoops(&kClippingKernels)),
    Row("int8_pmaddwd", DataType::kInt8,
        {.layout = DotLayoutOf(kTargetIsa),
         .stage = Stage<2>,
         .widen = Widen,
         .multiply = Multiply<Operands::kWords>})};

#else

constexpr MicroKernel kMicroKernels[] = {
#if defined(CIRCLET_ISA_AMX)
    Row("int8_amx", DataType::kInt8,
        {.layout = kTileLayout, .stage = Stage<4>, .tiles = &kTileKernels}),
#endif
    Row("int8_vnni", DataType::kInt8, ByteLoops())};

#endif

CIRCLET_SIMD_END
