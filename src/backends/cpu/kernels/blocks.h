// Products of float rows with weights that have a scale for each group of 16 or 32 values.
//
// A row is quantized to int8 by the same groups, so that a group's sum is an integer dot product,
// which is then scaled and added in float. Weights are packed with one column in each 32-bit lane,
// so nothing is summed across lanes, and stay as narrow as they were stored: a few rows read them
// at the speed of memory. For many rows they are first expanded to bytes that stay in the cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>

#include "backends/cpu/machine/index.h"
#include "graph/encoding.h"
#include "ops/fixed_point.h"
#include "ops/transformer/transformer.h"

namespace circlet::cpu {

// The formats that have kernels.
inline constexpr CodeFormat kBlockFormats[] = {
    {2, 16, true},        {2, 32}, {3, 16}, {4, 32},       {4, 32, true},
    {4, 32, false, true}, {5, 32}, {6, 16}, {5, 32, true}, {8, 32}};

// A panel holds kColumns columns: a float factor for each, and then a unit for each 32 values of K.
// A unit holds each group's float16 scales, each group's minimums if there are any, and the codes.
// A "quad" is four codes in a row of one column, a byte each. The low bits of the eight quads fill
// one plane of 2, 4 or 8 bits, and the other bits a second: quad j is in line j % bits of a plane,
// shifted left by j / bits * bits. Codes of 8 bits are stored less their zero point.
struct BlockPanel {
  static constexpr int kColumns = 16;
  static constexpr int kUnit = 32;
  static constexpr int kLine = 4 * kColumns;  // The bytes of one quad of every column.
  static constexpr int kHalves = 2 * kColumns;
  CodeFormat format;

  constexpr int groups() const { return static_cast<int>(ShiftDown(kUnit, format.group)); }
  constexpr int low_bits() const { return format.bits == 8 ? 8 : format.bits >= 4 ? 4 : 2; }
  constexpr int high_bits() const { return format.bits - low_bits(); }
  constexpr int minimums() const { return groups() * kHalves; }
  constexpr int low_plane() const { return minimums() * (format.has_minimum ? 2 : 1); }
  constexpr int high_plane() const { return low_plane() + low_bits() * kLine; }
  constexpr int unit_bytes() const { return low_plane() + format.bits * kLine; }
  constexpr Index bytes(Index units) const { return RoundUp(kLine + units * unit_bytes(), kLine); }
};

// A group of a quantized row. Rows are kept in tiles: [tile][group][row of the tile].
template <int kGroup>
struct QuantizedGroup {
  int8_t values[kGroup];
  float scale;
  int32_t offset;  // -128 times the sum of `values`, which cancels a zero point of 128.
  float sum;       // Of the real values, for weights with a minimum.
};

constexpr Index QuantizedRowBytes(Index depth, int group) {
  return depth / group * (group == 16 ? sizeof(QuantizedGroup<16>) : sizeof(QuantizedGroup<32>));
}

// Kernels multiply a tile of rows by a strip of two panels, into sums [row][kStripColumns].
inline constexpr int kStripColumns = 2 * BlockPanel::kColumns;
inline constexpr int kMostTileRows = 6;
inline constexpr int kFewRows = 4;

struct BlockStrip {
  const std::byte* panels[2];
  Index units;
};

struct BlockFormatKernels {
  using Multiply = void (*)(const BlockStrip& weights, const std::byte* tile, float* sums);
  Multiply one_row;
  Multiply few_rows;  // A tile of kFewRows.
  void (*expand)(const std::byte* panel, Index units, std::byte* expanded);
  Index expanded_unit_bytes;
  Multiply many_rows;  // A tile of `tile_rows`, by expanded panels.
  // If not null, it reorders each tile in place before `many_rows` reads it.
  void (*arrange)(std::byte* tile, Index groups) = nullptr;
};

struct BlockKernels {
  int tile_rows;
  BlockFormatKernels formats[std::size(kBlockFormats)];
};

// What becomes of a panel's sums. Pointers are those of its first column.
struct BlockEpilogue {
  Index columns;
  Index stride;       // Of `output` and `residual`.
  const float* bias;  // Null if there is none, as is the residual.
  Range<float> range;
  const GatedProduct* gate;  // If not null, the strip's panels are its two inputs.
  const float* residual;
  float* output;
};

struct BlockRowKernels {
  // Quantizes `rows` rows into one tile of `tile_rows`, whose other rows become zero.
  void (*quantize)(const float* input, Index rows, Index depth, int group, Index tile_rows,
                   std::byte* tile);
  void (*finish)(const float* sums, Interval rows, const BlockEpilogue& epilogue);
};

}  // namespace circlet::cpu
