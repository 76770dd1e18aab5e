// The 8-bit matrix product on AMX. A tile of weights is 16 groups of one vector of a panel, so
// the packing is that of VNNI.
#pragma once

#include "backends/cpu/quant/gemm_kernels.h"
#include "backends/cpu/quant/intrinsics.h"

CIRCLET_SIMD_BEGIN

#if defined(CIRCLET_ISA_AMX)

// GCC 12's tile intrinsics do not tell the optimizer which memory they touch.
template <int kTile>
HWY_INLINE void LoadTile(const void* from, size_t stride) {
  asm volatile("tileloadd (%0,%1), %%tmm%c2" ::"r"(from), "r"(stride), "i"(kTile) : "memory");
}

template <int kTile>
HWY_INLINE void StoreTile(void* to, size_t stride) {
  asm volatile("tilestored %%tmm%c2, (%0,%1)" ::"r"(to), "r"(stride), "i"(kTile) : "memory");
}

template <int kSums, int kInputs, int kWeights>
HWY_INLINE void DotTiles() {
  asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(kSums), "i"(kInputs), "i"(kWeights));
}

void ConfigureTiles() {
  struct alignas(64) Configuration {
    uint8_t palette[16];
    uint16_t row_bytes[16];
    uint8_t rows[16];
  };
  static constexpr Configuration kFullTiles = {
      {1}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
  asm volatile("ldtilecfg %0" ::"m"(kFullTiles));
}

void ReleaseTiles() { asm volatile("tilerelease"); }

template <int kStep>
void GatherRowsBy(const PatchRows& given, uint8_t* to, size_t stride) {
  constexpr hn::FixedTag<uint8_t, kStep> kPiece;
  const PatchRows rows = given;
  const int bytes = rows.segment_groups * 4;
  for (int row = 0; row < rows.rows; ++row, to += stride) {
    const uint8_t* const start = rows.data + rows.row_offsets[row];
    for (int segment = 0; segment < rows.segments; ++segment) {
      const uint8_t* from = start + rows.segment_offsets[segment];
      int i = 0;
      do {
        hn::StoreU(hn::LoadU(kPiece, from + i), kPiece, to + segment * bytes + i);
      } while ((i += kStep) < bytes);
    }
  }
}

void GatherRows(const PatchRows& rows, uint8_t* to, size_t stride) {
  (rows.segment_groups * 4 <= 32 ? GatherRowsBy<32> : GatherRowsBy<64>)(rows, to, stride);
}

struct TileProduct {
  const uint8_t* left;
  size_t left_stride;
  const int8_t* weights;
  size_t stride;  // Of the weights and of the sums.
  int groups;
  const int32_t* column_terms;
  int32_t* sums;
  uintptr_t upcoming;
};

// Tiles 0 to 3 are a square of sums, 4 and 5 hold inputs, 6 and 7 weights.
template <bool kTall, bool kWide>
void MultiplySquare(const TileProduct& product) {
  const size_t left_stride = product.left_stride;
  const size_t stride = product.stride;
  LoadTile<0>(product.column_terms, 0);
  if (kWide) LoadTile<1>(product.column_terms + kLanes, 0);
  if (kTall) LoadTile<2>(product.column_terms, 0);
  if (kTall && kWide) LoadTile<3>(product.column_terms + kLanes, 0);
  for (int g = 0; g < product.groups; g += kTileGroups) {
    const uint8_t* left = product.left + g * 4;
    const int8_t* weights = product.weights + g * stride;
    LoadTile<4>(left, left_stride);
    LoadTile<6>(weights, stride);
    DotTiles<0, 4, 6>();
    if (kWide) LoadTile<7>(weights + kVectorBytes, stride);
    if (kWide) DotTiles<1, 4, 7>();
    if (kTall) LoadTile<5>(left + kTileRows * left_stride, left_stride);
    if (kTall) DotTiles<2, 5, 6>();
    if (kTall && kWide) DotTiles<3, 5, 7>();
    if (product.upcoming == 0) continue;
    CIRCLET_UNROLL for (int i = 0; i < kTileGroups; ++i) {
      __builtin_prefetch(reinterpret_cast<const void*>(product.upcoming + (g + i) * 64), 0, 2);
    }
  }
  int32_t* lower = product.sums + kTileRows * stride / 4;
  StoreTile<0>(product.sums, stride);
  if (kWide) StoreTile<1>(product.sums + kLanes, stride);
  if (kTall) StoreTile<2>(lower, stride);
  if (kTall && kWide) StoreTile<3>(lower + kLanes, stride);
}

void MultiplyOnTiles(const uint8_t* left, size_t stride, int rows, int groups,
                     const WeightPanel& panel, const int32_t* column_terms,
                     const int32_t* row_terms, int32_t* sums) {
  const int columns = panel.vectors * kLanes;
  // Each of the first squares fetches one vector's worth of the next panel.
  auto upcoming = reinterpret_cast<uintptr_t>(panel.upcoming);
  int squares = 0;
  for (int row = 0; row < rows; row += 2 * kTileRows) {
    for (int column = 0; column < columns; column += 2 * kLanes, upcoming += groups * 64) {
      const TileProduct product = {.left = left + row * stride,
                                   .left_stride = stride,
                                   .weights = panel.data + column * 4,
                                   .stride = static_cast<size_t>(columns) * 4,
                                   .groups = groups,
                                   .column_terms = column_terms + column,
                                   .sums = sums + row * columns + column,
                                   .upcoming = panel.upcoming && squares++ < 4 ? upcoming : 0};
      const bool wide = column + kLanes < columns;
      if (row + kTileRows < rows) {
        (wide ? MultiplySquare<true, true> : MultiplySquare<true, false>)(product);
      } else {
        (wide ? MultiplySquare<false, true> : MultiplySquare<false, false>)(product);
      }
    }
  }
  for (int row = 0; row_terms != nullptr && row < rows; ++row) {
    for (int32_t* at = sums + row * columns; at != sums + (row + 1) * columns; at += kLanes) {
      hn::Store(hn::Load(kI32, at) + hn::Set(kI32, row_terms[row]), kI32, at);
    }
  }
}

constexpr TileKernels kAmxKernels = {.configure = ConfigureTiles,
                                     .release = ReleaseTiles,
                                     .gather = GatherRows,
                                     .multiply = MultiplyOnTiles};
constexpr const TileKernels* kTileKernels = &kAmxKernels;

#else

constexpr const TileKernels* kTileKernels = nullptr;

#endif

CIRCLET_SIMD_END
