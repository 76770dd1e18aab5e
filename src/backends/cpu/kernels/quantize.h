// The loops of Quantizer (quantizer.h). A quantized value q is held as the byte q + 128.
#pragma once

#include <cstdint>

#include "backends/cpu/machine/index.h"
#include "ops/fixed_point.h"

namespace circlet::cpu::hybrid {

struct QuantizeKernels {
  // Of the values and 0. Its maximum is infinite if one of them is not finite.
  Range<float> (*range)(const float* values, Index count);
  // round(value * factor) + zero, with ties away from zero, saturated. No product is huge or NaN.
  void (*quantize)(const float* values, Index count, float factor, int zero, uint8_t* bytes);
  // (byte - zero) * scale
  void (*dequantize)(const uint8_t* bytes, Index count, int zero, float scale, float* values);
};

}  // namespace circlet::cpu::hybrid
