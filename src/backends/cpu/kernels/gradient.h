// Inner loops of the gradients that are not themselves convolutions. Strides are in floats.
#pragma once

#include <cstdint>

#include "backends/cpu/machine/index.h"

namespace circlet::cpu {

// sums[m][n] (+)= the sum over p of a[offsets[p] + m] * b[p][n]. Both operands are read as they
// lie.
struct OuterProducts {
  const float* a;
  const int32_t* offsets;
  const float* b;
  float* sums;
  Index stride;  // Of the rows of `b` and of `sums`.
  Index count;
  Index rows;
  Index cols;  // At most GradientKernels::panel_cols.
  bool accumulate;
};

// Pixels of a depthwise convolution's input that one tap meets, and the gradients of its outputs.
struct TapRun {
  Index pixels;
  Index channels;
  Index input_stride;
  const float* gradient;
  Index gradient_stride;
};

struct GradientKernels {
  Index panel_cols;
  void (*outer_products)(const OuterProducts& args);
  // weights[c] += the sum over p of input[p][c] * gradient[p][c]
  void (*tap_weights)(const TapRun& run, const float* input, float* weights);
  // input[p][c] += weights[c] * gradient[p][c]
  void (*tap_inputs)(const TapRun& run, const float* weights, float* input);
  // The gradient where lowest < value < highest, and 0 elsewhere.
  void (*clamp)(const float* gradient, const float* values, float lowest, float highest,
                Index count, float* result);
  // Moves what is `left` of a window's gradient to `sums` wherever `input` equals its `maximum`.
  void (*take_maximum)(const float* input, const float* maximum, Index channels, float* left,
                       float* sums);
};

}  // namespace circlet::cpu
