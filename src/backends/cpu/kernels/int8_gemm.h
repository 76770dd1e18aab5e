// The loops of the 8-bit matrix product. Convolver (convolver.h) drives them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels/layout.h"
#include "backends/cpu/machine/index.h"
#include "base/function.h"

namespace circlet::cpu {

// The left matrix, in the form that `stage` gives. Each row is the same list of runs ("segments")
// from its own start, so a convolution needs no copy of its patches. Offsets are in bytes.
struct PatchRows {
  const uint8_t* data;
  const int32_t* row_offsets;
  int rows;
  const int32_t* segment_offsets;
  int segments;
  int segment_groups;
};

// Up to DotLayout::panel_vectors vectors of weights for each group of each segment.
struct WeightPanel {
  const int8_t* data;
  int vectors;
  // The weights are 16-bit words with the zero point taken off; otherwise they are bytes.
  bool widened;
  int zero_point;
  // Weights that will be needed next, to prefetch.
  const int8_t* upcoming;
  bool has_minimum;  // Whether a weight may be -128; see DotLayout::joins_products.
  int bits = 8;      // With fewer, the panel is for GemmKernels::multiply_fields.
};

// rows * panel + column_terms + row_terms, modulo 2^32.
struct PanelProduct {
  PatchRows rows;
  WeightPanel panel;
  const int32_t* column_terms;
  const int32_t* row_terms;  // May be null.
};

// Element (row, column) of a requantized product goes to data[row * stride + column].
struct ByteOutput {
  const ChannelScales& scales;
  uint8_t* data;
  size_t stride;
};

// Weights of 4 or 2 bits are held in lines of this many bytes. Field f of a line's bytes is line f
// of the weights that it stands for, plus half the field's range.
inline constexpr int kCompressedLine = 64;
// They can be multiplied as they are held if a row is one segment of a multiple of this many
// groups.
inline constexpr int kFieldGroups = 8;

// A part of the product. A row of it is `columns` rounded up to whole vectors.
struct SumTile {
  int32_t* sums;  // Whoever stores them may overwrite them.
  int first_row;
  int rows;
  int first_column;
  int columns;
};

// result = (sum - zero_point * weight_sum) * row_scale * column_scale + bias, clamped.
struct FloatScales {
  const float* row_scales;
  // Of the inputs as they are multiplied: see DotLayout::Multiplicand.
  const int32_t* row_zero_points;
  // How many consecutive rows share an entry of those two.
  int rows_per_scale;
  // These three are padded to whole vectors.
  const int32_t* weight_sums;
  const float* column_scales;
  const float* bias;
  float min;
  float max;
};

// The most rows that a product may have if its panel is bytes but the layout multiplies words.
inline constexpr int kMaxRowsWithoutWidening = 2;

// kTileRows evenly spaced rows of the left matrix. Some may be windows that hang over the end of an
// image row: those are multiplied too, and then dropped.
struct InputTile {
  int32_t offset;
  uint32_t wanted;  // A bit for each row that is the next pixel.
};

// The product of a block of pixels and some panels, on AMX.
struct TileProduct {
  PatchRows rows;  // Its row_offsets are not used.
  const InputTile* tiles;
  size_t row_step;
  bool signed_inputs;
  // Nothing may be read beyond the last row. Then the rows are evenly spaced, and fill a tile.
  bool in_place;
  const int8_t* weights;        // Of the first of `columns`.
  const int32_t* column_terms;  // Of column 0.
  const int32_t* row_terms;     // May be null.
  int first_pixel;
  Interval columns;
  int32_t* sums;  // Room for two tiles of rows of a panel.
};

using StoreSums = FunctionRef<void(const SumTile&)>;

struct TileKernels {
  // A thread calls these before and after its products.
  void (*configure)();
  void (*release)();
  void (*multiply)(const TileProduct& product, StoreSums store);
};

struct ClippingKernels;

// A row of micro_kernels.h. Those that follow `multiply` are optional.
struct Int8Loops {
  DotLayout layout;
  // If not null, reorders a panel in which each vector holds one group of its columns.
  void (*arrange)(int8_t* panel, Index vectors, Index groups);
  // Copies `count` input bytes, xored with `flip` and widened as the layout asks.
  void (*stage)(const uint8_t* from, size_t count, uint8_t flip, uint8_t* to);
  // If the layout multiplies words, makes a widened panel of `vectors` vectors in all.
  void (*widen)(const int8_t* from, size_t vectors, int zero_point, int8_t* to);
  void (*multiply)(const PanelProduct& product, int32_t* sums);
  // Requantizes in registers. Returns how many rows it did, from the first on: perhaps none.
  int (*multiply_to_bytes)(const PanelProduct& product, const ByteOutput& output, Interval columns);
  // One row by `panels` whole panels of bytes that lie end to end.
  void (*multiply_row)(const PanelProduct& product, Index panels, int32_t* sums);
  const TileKernels* tiles;  // In place of `multiply`.
  const ClippingKernels* clipping;
};

// What all micro-kernels of an instruction set share.
struct GemmKernels {
  // Turns fields of `bits` bits, less `offset`, into at least `bytes` bytes, a whole line at a
  // time.
  void (*expand)(const int8_t* from, int bits, int offset, Index bytes, int8_t* to);
  // Optional, and not for AMX. Like Int8Loops::multiply, by the fields of a whole panel. The row
  // terms must make up for their being unsigned.
  void (*multiply_fields)(const PanelProduct& product, int32_t* sums);
  // terms[row] = factor * (the sum of that row). Only for layouts that multiply bytes.
  void (*sum_rows)(const PatchRows& rows, int32_t factor, int32_t* terms);
  // Writes element (row, column) of the product at out[row * stride + column].
  void (*store_bytes)(const SumTile& tile, const ChannelScales& scales, uint8_t* out,
                      size_t stride);
  // Writes the tile's own first element at out[0], which may be its sums.
  void (*store_floats)(const SumTile& tile, const FloatScales& scales, float* out, size_t stride);
};

}  // namespace circlet::cpu
