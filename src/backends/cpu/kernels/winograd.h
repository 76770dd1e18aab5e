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

// Transformed data holds one matrix for each point of the tile, `point_stride` apart.
struct WinogradVariant {
  static constexpr int kMaxPoints = 36;

  WinogradAxis vertical;
  WinogradAxis horizontal;
  // `pixels` has a pointer for each point; `channels` is at least a vector.
  void (*transform_input)(const float* const* pixels, Index channels, float* to,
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
