// The transforms of Winograd's minimal filtering. Strides are in floats.
#pragma once

#include <span>

#include "backends/cpu/machine/index.h"

namespace circlet::cpu::f32 {

// One axis of a tile: `outputs` results of a filter of `taps`, from points() multiplications.
struct WinogradAxis {
  int outputs;
  int taps;

  constexpr int points() const { return outputs + taps - 1; }
};

// Where a tile's results go. Only `rows` x `columns` of them lie inside the image.
struct WinogradOutput {
  float* data;
  Index row_stride;
  Index pixel_stride;
  Index rows;
  Index columns;
  Index channels;
  const float* bias;  // Padded to whole vectors.
  float low;
  float high;
};

// A tile's rounding errors grow with its largest input, and reach all its outputs. So its sum of
// squares may be at most this many times that of any of its windows: an input can then be 64 times
// as large as a window that does not hold it, and add about 1e-4 of that window's scale.
inline constexpr float kMostEnergyRatio = 4096;

// Sums of squares of a tile's inputs.
struct TileEnergy {
  float total;
  float least;   // No window of the tile has less.
  float excess;  // The most by which one channel's total passes kMostEnergyRatio times its least.
};

// Transformed data holds one matrix for each point of the tile, `point_stride` apart.
struct WinogradVariant {
  static constexpr int kMaxPoints = 36;

  WinogradAxis vertical;
  WinogradAxis horizontal;
  // `pixels` has a pointer for each point; `channels` is at least a vector.
  TileEnergy (*transform_input)(const float* const* pixels, Index channels, float* to,
                                Index point_stride);
  // Writes the points of one row, from taps that are [depth][y][x][width].
  void (*transform_filter)(int row, const float* taps, Index depth, Index width, float* to,
                           Index point_stride);
  void (*transform_output)(const float* from, Index point_stride, const WinogradOutput& output);
};

struct WinogradKernels {
  std::span<const WinogradVariant> variants;
};

}  // namespace circlet::cpu::f32
