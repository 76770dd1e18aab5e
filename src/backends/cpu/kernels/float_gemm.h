// The inner loops of the float matrix product. gemm/float_gemm.h is the interface to use.
#pragma once

#include <cstdint>

#include "backends/cpu/machine/index.h"

namespace circlet::cpu::f32 {

// The left operand, read in place. A row of the matrix may be a convolution's window: several
// segments of an image, at a position that moves along a line of pixels and then to the next line.
struct Rows {
  static constexpr Index kNoOffset = 0;

  const float* data = nullptr;
  Index stride = 0;     // From one row to the next.
  Index line_rows = 0;  // If not 0: after this many rows, move `line_gap` further.
  Index line_gap = 0;
  Index position = 0;                  // Of the first row within its line.
  const Index* segments = &kNoOffset;  // Where each starts within a row; the first at 0.
  Index segment_count = 1;

  Rows Skip(Index rows) const {
    Rows rest = *this;
    rest.data += rows * stride;
    if (line_rows != 0) {
      rest.data += (position + rows) / line_rows * line_gap;
      rest.position = (position + rows) % line_rows;
    }
    return rest;
  }
};

// c = clamp(a b + bias + addend) for one panel of b: `cols` columns, padded to whole vectors.
struct PanelArgs {
  Rows a;
  Index segment_length = 0;
  const float* b = nullptr;  // Aligned to a vector.
  // For integer weights, padded like b: a weight stands for (stored - zero point) * scale.
  const float* scales = nullptr;
  const int32_t* zero_points = nullptr;
  Index cols = 0;
  float* c = nullptr;
  Index c_stride = 0;
  const float* bias = nullptr;    // Optional; padded like b.
  const float* addend = nullptr;  // Optional; zero from column `addend_cols` on. May be c.
  Index addend_stride = 0;
  Index addend_cols = 0;
  bool clamp = false;
  float low = 0;
  float high = 0;
  // Memory that the caller needs next. It is fetched a little with every step of the product.
  const float* upcoming = nullptr;
  Index upcoming_bytes = 0;
  // Several products at once: from each to the next, the operands move by these amounts.
  Index products = 1;
  Index a_step = 0;
  Index b_step = 0;
  Index c_step = 0;  // Also of the addend.
};

// A row of micro_kernels.h.
//
// A panel is made of 32-bit words, each with one or more consecutive weights of one column. Where
// the input has 16 bits too, its words are pairs, and every depth and stride counts words.
//
// With `halves` the results, the bias and the addend are pairs too, and columns count words. A word
// of a panel then holds one weight of two columns, so the panel has two rows for each of the input.
struct FloatLoops {
  int lanes = 0;
  int panel_vectors = 0;      // The best width of a panel.
  int max_panel_vectors = 0;  // The widest.
  int weights_per_word = 1;   // For each word of the input.
  double speedup = 1;         // Roughly, over float32.
  bool halves = false;
  Index max_block_depth = PTRDIFF_MAX;
  // If there is a `decode`, this takes the panel that it gives.
  void (*multiply)(const PanelArgs& args, Index rows) = nullptr;
  // Optional, for one row with one segment. Its sums are taken in another order.
  // `prefetch` is for weights that come from beyond L2, and slows down those that do not.
  void (*multiply_vector)(const PanelArgs& args, bool prefetch) = nullptr;
  // Writes the floats that `words` words of each column of args.b stand for.
  void (*decode)(const PanelArgs& args, Index words, float* panel) = nullptr;
  // For a bfloat16 input: rounds an even number of floats to pairs.
  void (*narrow)(const float* from, Index count, float* words) = nullptr;
};

struct GemmKernels {
  // Write a panel, with rows `width` apart, from source[col * stride + k] or source[k * stride +
  // col].
  using Pack = void (*)(const float* source, Index stride, Index depth, Index cols, float* panel,
                        Index width);
  Pack pack_columns;
  Pack pack_rows;
};

}  // namespace circlet::cpu::f32
