// The loops of the float product by weights that are mostly zero. They work on a tile of pixels
// that is transposed: a row for each channel, and a pixel in each lane.
#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/kernels/float_gemm.h"

namespace circlet::cpu::f32 {

// Two weights of one output channel, and where their inputs' rows start in the tile, in bytes.
struct SparsePair {
  int32_t offsets[2];
  float weights[2];
};

struct SparseKernels {
  int tile_pixels;  // The length of a row, of which only the first few need be in use.
  int panel_cols;   // The most that `finish` takes.
  // Writes a row of sums for each of `counts`, which says how many of the pairs it takes.
  void (*multiply)(std::span<const int32_t> counts, const SparsePair* pairs, const float* bias,
                   const float* tile, Index pixels, float* sums);
  // Ends rows of sums as a panel of the dense product ends. It reads whole vectors of columns.
  void (*finish)(const PanelArgs& args, const float* sums, Index pixels);
};

}  // namespace circlet::cpu::f32
