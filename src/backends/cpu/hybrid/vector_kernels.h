// Products of one row of activations and weights that are read as the model stores them, column
// after column. Each kernel follows several long streams of weights at once, since one stream
// alone leaves a core's memory bandwidth unused.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/index.h"
#include "ops/fixed_point.h"

namespace circlet::cpu::hybrid {

// output[column] = clamp(sum * row_scale * scales[column * scale_step] + bias[column])
struct VectorProduct {
  const std::byte* weights;
  Index depth;
  Interval columns;
  const void* row;  // As `prepare` left it.
  float row_scale;
  // For the blockwise formats that keep them apart, one for each `block` weights, and no step.
  const float* scales;
  Index scale_step;
  Index block;
  const float* bias;  // Optional.
  Range<float> range;
  float* output;
  int32_t* sums;  // An IntegerFormat writes the sums here instead, unless this is null.
};

// For int8 and int4 weights with a scale for each column. Their sums are exact. A column of int4
// is a whole number of bytes.
struct IntegerFormat {
  // Writes byte - zero as words, in an order of its own, padded to a multiple of kPreparedGranule.
  void (*prepare)(const uint8_t* bytes, Index depth, int zero, int16_t* row);
  void (*multiply)(const VectorProduct& product);
};
inline constexpr Index kPreparedGranule = 128;

// Blocks are a multiple of this many weights.
inline constexpr Index kUnit = 32;

// For weights with a scale for each block. They are multiplied as floats.
struct BlockFormat {
  // Writes at most 2 * depth floats, at kAlignment.
  void (*prepare)(const float* values, Index depth, float* row);
  void (*multiply)(const VectorProduct& product);
  // Writes the real values of the columns to `output`. Ignores the row, the bias and the range.
  void (*decode)(const VectorProduct& product);
};

struct VectorKernels {
  IntegerFormat int8, int4;
  BlockFormat block_int8, block_int4, ggml_q8, ggml_q4;
};

}  // namespace circlet::cpu::hybrid
