// The 8-bit matrix product on AMX. A tile of weights is 16 groups of one vector of a panel.
//
// A square of 2 x 2 tiles of sums is made at a time. The panel stays in L1 while the inputs stream
// past it, and the vector units finish one square while the tile unit multiplies the next.
#pragma once

#include <algorithm>
#include <bit>

#include "backends/cpu/kernels/int8_gemm.h"
#include "backends/cpu/kernels/intrinsics.h"
#include "backends/cpu/kernels/x86/amx.h"

#if defined(CIRCLET_ISA_AMX)

CIRCLET_SIMD_BEGIN

template <bool kSigned, int kSums, int kInputs, int kWeights>
HWY_INLINE void DotTiles() {
  if constexpr (kSigned) {
    asm volatile("tdpbssd %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(kSums), "i"(kInputs), "i"(kWeights));
  } else {
    asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(kSums), "i"(kInputs), "i"(kWeights));
  }
}

class TileMultiplier {
 public:
  TileMultiplier(const TileProduct& product, StoreSums store)
      : product_(product),
        store_(store),
        steps_(product.rows.segments * product.rows.segment_groups / kTileGroups) {}

  template <bool kSigned>
  void Run() {
    const Interval columns = product_.columns;
    for (Index column = columns.begin; column < columns.end; column += 2 * kLanes) {
      const bool wide = column + kLanes < columns.end;
      StartPanel(static_cast<int>(column));
      while (next_pixel_ < product_.rows.rows) {
        const int first_pixel = next_pixel_;
        const InputTile upper = TakeTile();
        if (next_pixel_ < product_.rows.rows) {
          const InputTile lower = TakeTile();
          wide ? MultiplySquare<kSigned, true, true>(upper, lower, first_pixel)
               : MultiplySquare<kSigned, true, false>(upper, lower, first_pixel);
        } else {
          wide ? MultiplySquare<kSigned, false, true>(upper, {}, first_pixel)
               : MultiplySquare<kSigned, false, false>(upper, {}, first_pixel);
        }
      }
    }
    Finish();
  }

 private:
  // A square whose sums are in memory, from its next wanted row on.
  struct Square {
    uint32_t wanted = 0;
    int pixel = 0;
    int column = 0;
  };

  int Columns(int column) const {
    return static_cast<int>(std::min<Index>(product_.columns.end - column, 2 * kLanes));
  }

  void StartPanel(int column) {
    column_ = column;
    next_tile_ = product_.tiles;
    next_pixel_ = 0;
    const Index panel_bytes = Index{steps_} * 2 * kLanes * kVectorBytes;
    weights_ = product_.weights + (column - product_.columns.begin) / (2 * kLanes) * panel_bytes;
    upcoming_ = reinterpret_cast<uintptr_t>(weights_) + panel_bytes;
    upcoming_end_ = upcoming_ + (column + 2 * kLanes < product_.columns.end ? panel_bytes : 0);
    upcoming_lines_ = DivideUp(2 * kLanes, DivideUp(product_.rows.rows, 2 * kTileRows));
  }

  HWY_INLINE InputTile TakeTile() {
    InputTile tile = *next_tile_++;
    const int left = product_.rows.rows - next_pixel_;
    if (left < kTileRows) {
      tile.wanted = _pdep_u32((1u << left) - 1, tile.wanted);
      if (product_.in_place) {
        tile.offset -= static_cast<int32_t>((kTileRows - left) * product_.row_step);
        tile.wanted <<= kTileRows - left;
      }
    }
    next_pixel_ += std::popcount(tile.wanted);
    return tile;
  }

  // Stores the square before, a run of wanted rows at a time.
  void Finish() {
    Square& square = pending_;
    const int columns = Columns(square.column);
    const int stride = columns > kLanes ? 2 * kLanes : kLanes;
    while (square.wanted != 0) {
      const int first = std::countr_zero(square.wanted);
      const int rows = std::countr_one(square.wanted >> first);
      int32_t* const sums = product_.sums + first * stride;
      for (int row = 0; product_.row_terms != nullptr && row < rows; ++row) {
        const VI32 term = hn::Set(kI32, product_.row_terms[square.pixel + row]);
        for (int32_t* at = sums + row * stride; at != sums + (row + 1) * stride; at += kLanes)
          hn::Store(hn::Load(kI32, at) + term, kI32, at);
      }
      store_({sums, product_.first_pixel + square.pixel, rows, square.column, columns});
      square.wanted &= static_cast<uint32_t>(~uint64_t{0} << (first + rows));
      square.pixel += rows;
    }
  }

  // Spreads the fetching of the next panel evenly over the steps of this one.
  HWY_INLINE void Prefetch() {
    const uintptr_t end = std::min(upcoming_ + upcoming_lines_ * kVectorBytes, upcoming_end_);
    for (; upcoming_ < end; upcoming_ += kVectorBytes)
      __builtin_prefetch(reinterpret_cast<const void*>(upcoming_), 0, 2);
  }

  // Tiles 0 to 3 are the sums, 4 and 5 hold inputs, 6 and 7 weights.
  template <bool kSigned, bool kTall, bool kWide>
  void MultiplySquare(InputTile upper, InputTile lower, int first_pixel) {
    constexpr size_t kStride = (kWide ? 2 : 1) * kVectorBytes;  // Of the weights and the sums.
    const int32_t* const terms = product_.column_terms + column_;
    LoadTile<0>(terms, 0);
    if (kWide) LoadTile<1>(terms + kLanes, 0);
    if (kTall) LoadTile<2>(terms, 0);
    if (kTall && kWide) LoadTile<3>(terms + kLanes, 0);
    const size_t row_step = product_.row_step;
    const int segment_bytes = product_.rows.segment_groups * 4;
    const int8_t* weights = weights_;
    for (int segment = 0; segment < product_.rows.segments; ++segment) {
      const uint8_t* inputs = product_.rows.data + product_.rows.segment_offsets[segment];
      for (int at = 0; at < segment_bytes; at += kVectorBytes, weights += kTileGroups * kStride) {
        StreamTile<4>(inputs + at + upper.offset, row_step);
        LoadTile<6>(weights, kStride);
        DotTiles<kSigned, 0, 4, 6>();
        if (kWide) LoadTile<7>(weights + kVectorBytes, kStride);
        if (kWide) DotTiles<kSigned, 1, 4, 7>();
        if (kTall) StreamTile<5>(inputs + at + lower.offset, row_step);
        if (kTall) DotTiles<kSigned, 2, 5, 6>();
        if (kTall && kWide) DotTiles<kSigned, 3, 5, 7>();
        Prefetch();
        if (pending_.wanted != 0) Finish();
      }
    }
    int32_t* const sums = product_.sums;
    int32_t* const lower_sums = sums + kTileRows * kStride / 4;
    StoreTile<0>(sums, kStride);
    if (kWide) StoreTile<1>(sums + kLanes, kStride);
    if (kTall) StoreTile<2>(lower_sums, kStride);
    if (kTall && kWide) StoreTile<3>(lower_sums + kLanes, kStride);
    pending_ = {upper.wanted | lower.wanted << kTileRows, first_pixel, column_};
  }

  const TileProduct product_;
  const StoreSums store_;
  const int steps_;  // Tiles in the depth.
  Square pending_;
  // Of the panel.
  int column_ = 0;
  const int8_t* weights_ = nullptr;
  const InputTile* next_tile_ = nullptr;
  int next_pixel_ = 0;
  uintptr_t upcoming_ = 0;
  uintptr_t upcoming_end_ = 0;
  uintptr_t upcoming_lines_ = 0;
};

void MultiplyOnTiles(const TileProduct& product, StoreSums store) {
  TileMultiplier multiplier(product, store);
  product.signed_inputs ? multiplier.Run<true>() : multiplier.Run<false>();
}

constexpr TileKernels kTileKernels = {
    .configure = ConfigureTiles, .release = ReleaseTiles, .multiply = MultiplyOnTiles};

// A panel is what one square of tiles reads, so that it is dense in L1.
constexpr DotLayout kTileLayout = {.lanes = kLanes,
                                   .group = 4,
                                   .panel_vectors = 2,
                                   .signed_inputs = false,
                                   .groups_per_step = kTileGroups,
                                   .tiles = true};

CIRCLET_SIMD_END

#endif
