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
  const float* scales;
  Index scale_step;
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

struct VectorKernels {
  IntegerFormat int8, int4, int2;
};

}  // namespace circlet::cpu::hybrid
