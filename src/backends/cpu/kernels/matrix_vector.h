// Products of one row of activations and weights that are read as the model stores them, column
// after column. Each kernel follows several long streams of weights at once, since one stream
// alone leaves a core's memory bandwidth unused.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels/layout.h"
#include "backends/cpu/machine/index.h"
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

// For int8, int4 and int2 weights with a scale for each column. Their sums are exact. A column is
// a whole number of bytes.
struct IntegerFormat {
  // Writes a word for each byte, in a form of its own, padded to a multiple of kPreparedGranule.
  void (*prepare)(const uint8_t* bytes, Index depth, ByteFormat format, int16_t* row);
  void (*multiply)(const VectorProduct& product);
};
inline constexpr Index kPreparedGranule = 256;

// Blocks are a multiple of this many weights.
inline constexpr Index kUnit = 32;

// For weights with a scale for each block. The row keeps the precision of float32.
struct BlockFormat {
  // Writes at most PreparedFloats(depth), at kAlignment.
  void (*prepare)(const float* values, Index depth, Index block, float* row);
  void (*multiply)(const VectorProduct& product);
};
constexpr Index PreparedFloats(Index depth) { return 2 * RoundUp(depth, 16 * kUnit); }

// Writes the real values of the columns to `output`. Ignores the row, the bias and the range.
using BlockDecoder = void (*)(const VectorProduct& product);

struct VectorKernels {
  IntegerFormat int8, int4, int2;
  BlockFormat block_int8, ggml_q8;
  BlockDecoder decode_int8, decode_int4, decode_q8, decode_q4;
};

struct NibbleKernels {
  BlockFormat block_int4, ggml_q4;
};

// For kInt8, kInt4, kGgmlQ8 and kGgmlQ4.
BlockFormat BlockFormatOf(DataType type, Isa isa);

}  // namespace circlet::cpu::hybrid
