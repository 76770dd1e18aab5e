// The 8-bit micro-kernels of Arm: a walk over the rows of one panel, with a tile from int8_tiles.h,
// that either stores the sums or requantizes them while they are in registers.
#pragma once

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "backends/cpu/kernels/arm/int8_tiles.h"
#include "backends/cpu/kernels/int8_gemm_stage.h"
#include "backends/cpu/kernels/micro_kernels.h"
#include "backends/cpu/kernels/scaling.h"

CIRCLET_SIMD_BEGIN

#if defined(CIRCLET_ISA_NEON)
template <int kRows, int kVectors, bool kJoins>
using TileOf = PairTile<kRows, kVectors, kJoins>;
#elif defined(CIRCLET_ISA_NEON_DOT)
template <int kRows, int kVectors, bool>
using TileOf = DotTile<kRows, kVectors>;
#else
template <int kRows, int kVectors, bool>
using TileOf =
    std::conditional_t<kRows == 1, HalfSquareTile<kVectors>, SquareTile<kRows, kVectors>>;
#endif

// Vectors of one value for each column, laid out like a row of the tile's sums.
template <typename Tile>
struct ByColumn {
  static constexpr int kCount = Tile::kSquares ? 2 * Tile::kVectors : Tile::kVectors;

  HWY_INLINE explicit ByColumn(const int32_t* values) {
    CIRCLET_UNROLL for (int i = 0; i < kCount; ++i) {
      vst1q_s32(lanes + i * kLanes,
                Tile::kSquares ? vcombine_s32(vld1_s32(values + 2 * i), vld1_s32(values + 2 * i))
                               : vld1q_s32(values + i * kLanes));
    }
  }

  alignas(16) int32_t lanes[kCount * kLanes];
};

template <typename Tile>
HWY_INLINE void AddSegments(const PatchRows& patches, const uint8_t* const* inputs,
                            const int8_t*& panel, Tile& tile) {
  const ptrdiff_t bytes = ptrdiff_t{patches.segment_groups} * 4;
  const int32_t* segment = patches.segment_offsets;
  do {
    tile.Add(inputs, *segment, *segment + bytes, panel);
  } while (++segment != patches.segment_offsets + patches.segments);
}

// Multiplies `rows`, of which there are at least Tile::kRows. The last tile may overlap the one
// before it. finish(tile, first row) takes the sums.
template <typename Tile, typename Finish>
HWY_INLINE void WalkRows(const PanelProduct& product, Interval rows, const Finish& finish) {
  const PatchRows patches = product.rows;
  const int32_t* const row_terms = product.row_terms;
  const int8_t* const weights = product.panel.data;
  const ByColumn<Tile> terms(product.column_terms);
  const Index last = rows.end - Tile::kRows;
  for (Index row = rows.begin;; row = std::min(row + Tile::kRows, last)) {
    const uint8_t* inputs[Tile::kRows];
    CIRCLET_UNROLL for (int r = 0; r < Tile::kRows; ++r) {
      inputs[r] = patches.data + patches.row_offsets[row + r];
    }
    Tile tile;
    tile.Start(terms.lanes, row_terms ? row_terms + row : nullptr);
    const int8_t* panel = weights;
    AddSegments(patches, inputs, panel, tile);
    finish(tile, row);
    if (row == last) break;
  }
}

template <typename Tile>
HWY_NOINLINE void StoreSumsOf(const PanelProduct& product, Interval rows, int32_t* sums) {
  WalkRows<Tile>(product, rows, [sums](const Tile& tile, Index row) CIRCLET_INLINE_LAMBDA {
    CIRCLET_UNROLL for (int i = 0; i < Tile::kRows * Tile::kVectors; ++i) {
      vst1q_s32(sums + (row * Tile::kVectors + i) * kLanes,
                tile.Row(i / Tile::kVectors, i % Tile::kVectors));
    }
  });
}

constexpr int kWidestPanel = DotLayoutOf(kTargetIsa).panel_vectors;

constexpr int TallestTile(int vectors) { return vectors <= 2 && kVectorRegisters == 32 ? 8 : 4; }

// The rows that tiles of `height` take. One or two more go faster alone than in another tile.
constexpr Index TiledRows(Index rows, int height) {
  const Index rest = rows % height;
  return rows < height || 4 * rest <= height ? rows - rest : rows;
}

template <int kVectors, bool kJoins>
void MultiplyPanel(const PanelProduct& product, int32_t* sums) {
  constexpr int kRows = TallestTile(kVectors);
  const Index rows = product.rows.rows, tiled = TiledRows(rows, kRows);
  if (tiled > 0) StoreSumsOf<TileOf<kRows, kVectors, kJoins>>(product, {0, tiled}, sums);
  if (rows - tiled >= 2) {
    StoreSumsOf<TileOf<2, kVectors, kJoins>>(product, {tiled, rows}, sums);
  } else if (rows > tiled) {
    StoreSumsOf<TileOf<1, kVectors, kJoins>>(product, {tiled, rows}, sums);
  }
}

constexpr bool kNeverWraps = !DotLayoutOf(kTargetIsa).joins_products;  // Only NEON has two loops.

// Whether a panel needs the slower of a layout's two loops.
HWY_INLINE bool Wraps(const WeightPanel& panel) {
  return DotLayoutOf(kTargetIsa).joins_products && panel.has_minimum;
}

template <bool kJoins, int... kIndex>
constexpr auto ByWidth(std::integer_sequence<int, kIndex...>) {
  return std::array{MultiplyPanel<kIndex + 1, kJoins>...};
}

void Multiply(const PanelProduct& product, int32_t* sums) {
  static constexpr auto kWidths = std::make_integer_sequence<int, kWidestPanel>();
  static constexpr std::array kByWidth = {ByWidth<true>(kWidths), ByWidth<kNeverWraps>(kWidths)};
  kByWidth[Wraps(product.panel)][product.panel.vectors - 1](product, sums);
}

template <bool kJoins>
void MultiplyRowBy(const PanelProduct& product, Index panels, int32_t* sums) {
  const PatchRows patches = product.rows;
  const uint8_t* const input = patches.data + *patches.row_offsets;
  const int32_t* const row_terms = product.row_terms;
  const int32_t* terms = product.column_terms;
  const int8_t* weights = product.panel.data;
  for (; panels > 0; --panels, terms += kWidestPanel * kLanes, sums += kWidestPanel * kLanes) {
    TileOf<1, kWidestPanel, kJoins> tile;
    tile.Start(terms, row_terms);
    AddSegments(patches, &input, weights, tile);
    CIRCLET_UNROLL for (int v = 0; v < kWidestPanel; ++v)
        vst1q_s32(sums + v * kLanes, tile.Row(0, v));
  }
}

void MultiplyRow(const PanelProduct& product, Index panels, int32_t* sums) {
  (Wraps(product.panel) ? MultiplyRowBy<kNeverWraps> : MultiplyRowBy<true>)(product, panels, sums);
}

// Stores rows of 16 columns, or pairs of rows of 8.
template <typename Tile, int kCount>
HWY_INLINE void StoreTileBytes(const VU8 (&bytes)[kCount], uint8_t* to, size_t stride) {
  CIRCLET_UNROLL for (int i = 0; i < kCount; ++i) {
    uint8x16_t rows = bytes[i].raw;
    if constexpr (Tile::kSquares) {
      const uint16x8_t a = vreinterpretq_u16_u8(bytes[i & 2].raw);
      const uint16x8_t b = vreinterpretq_u16_u8(bytes[i | 1].raw);
      rows = vreinterpretq_u8_u16(i % 2 == 0 ? vuzp1q_u16(a, b) : vuzp2q_u16(a, b));
    }
    if constexpr (Tile::kVectors == 4) {
      vst1q_u8(to + i * stride, rows);
    } else {
      const int upper = Tile::kSquares ? i + (i & 2) : 2 * i;
      vst1_u8(to + upper * stride, vget_low_u8(rows));
      vst1_u8(to + (upper + (Tile::kSquares ? 2 : 1)) * stride, vget_high_u8(rows));
    }
  }
}

template <typename Tile, typename S>
HWY_NOINLINE void StoreBytesOf(const PanelProduct& product, Index rows, const ByteOutput& output,
                               int column) {
  constexpr int kCount = ByColumn<Tile>::kCount, kSums = Tile::kRows * Tile::kVectors;
  const ByColumn<Tile> multipliers(output.scales.multipliers + column);
  const ByColumn<Tile> exponents(output.scales.exponents + column);
  S scalings[kCount];
  CIRCLET_UNROLL for (int c = 0; c < kCount; ++c) {
    scalings[c] = S(hn::Load(kI32, multipliers.lanes + c * kLanes),
                    hn::Load(kI32, exponents.lanes + c * kLanes));
  }
  const typename S::Narrow narrow(output.scales.range);
  const bool whole_range = output.scales.range.max - output.scales.range.min == UINT8_MAX;
  uint8_t* const to = output.data + column;
  const size_t stride = output.stride;
  WalkRows<Tile>(product, {0, rows}, [&](const Tile& tile, Index row) CIRCLET_INLINE_LAMBDA {
    // The tile leaves no registers for these, so they are loaded anew each time.
    const S* scaling = scalings;
    asm volatile("" : "+r"(scaling) : "m"(scalings));
    VI32 sums[kSums], results[kSums / 4][4];
    CIRCLET_UNROLL for (int i = 0; i < kSums; ++i) sums[i] =
        VI32(tile.sums[i / kCount][i % kCount]);
    S::template ApplyEach<kCount>(scaling, sums);
    CIRCLET_UNROLL for (int i = 0; i < kSums; ++i) results[i / 4][i % 4] = sums[i];
    VU8 bytes[kSums / 4];
    if (HWY_LIKELY(whole_range)) {
      CIRCLET_UNROLL for (int i = 0; i < kSums / 4; ++i) {
        bytes[i] = S::template Quarters<true>(narrow, results[i]);
      }
    } else {
      CIRCLET_UNROLL for (int i = 0; i < kSums / 4; ++i) bytes[i] = S::Quarters(narrow, results[i]);
    }
    StoreTileBytes<Tile>(bytes, to + row * stride, stride);
  });
}

template <int kVectors>
int MultiplyPanelToBytes(const PanelProduct& product, const ByteOutput& output, int column) {
  using Tile = TileOf<TallestTile(kVectors), kVectors, true>;
  const Index rows = TiledRows(product.rows.rows, Tile::kRows);
  if (rows == 0) return 0;
  (output.scales.rectified
       ? StoreBytesOf<Tile, HalvingScaling<true>>
       : StoreBytesOf<Tile, HalvingScaling<false>>)(product, rows, output, column);
  return static_cast<int>(rows);
}

int MultiplyToBytes(const PanelProduct& product, const ByteOutput& output, Interval columns) {
  if (Wraps(product.panel) || !(output.scales.rectified || output.scales.shifts_right)) return 0;
  const auto column = static_cast<int>(columns.begin);
  if (columns.size() == kWidestPanel * kLanes) {
    return MultiplyPanelToBytes<kWidestPanel>(product, output, column);
  }
  return columns.size() == 2 * kLanes ? MultiplyPanelToBytes<2>(product, output, column) : 0;
}

constexpr MicroKernel ArmRow(std::string_view name, int groups_per_step,
                             decltype(Int8Loops::arrange) arrange) {
  DotLayout layout = DotLayoutOf(kTargetIsa);
  layout.groups_per_step = groups_per_step;
  return {.name = name,
          .input = DataType::kInt8,
          .weights = DataType::kInt8,
          .loops = Int8Loops{.layout = layout,
                             .arrange = arrange,
                             .stage = Stage<4>,
                             .multiply = Multiply,
                             .multiply_to_bytes = MultiplyToBytes,
                             .multiply_row = MultiplyRow}};
}

#if defined(CIRCLET_ISA_NEON)
constexpr MicroKernel kMicroKernels[] = {ArmRow("int8_smlal", 1, ArrangePanel)};
#elif defined(CIRCLET_ISA_NEON_DOT)
constexpr MicroKernel kMicroKernels[] = {ArmRow("int8_sdot", 1, nullptr)};
#else
constexpr MicroKernel kMicroKernels[] = {ArmRow("int8_smmla", 2, ArrangePanel)};
#endif

CIRCLET_SIMD_END
