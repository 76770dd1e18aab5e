#pragma once

// Dynamic-range ("hybrid") operators quantize their float input to int8 as they run: each row of a
// matrix product, or each image of a convolution, on its own. An output is then
//   sum((input - zero_point) * weight) * scale * (the channel's weight scale) + bias.

#include <cstdint>
#include <span>

#include "ops/fixed_point.h"

namespace circlet {

struct RowQuantization {
  float scale = 1;
  float inverse_scale = 1;
  int32_t zero_point = 0;
  int32_t lowest = -127;  // -128 if asymmetric.

  // round(value * inverse_scale) + zero_point, with ties away from zero, in [lowest, 127].
  int8_t Quantize(float value) const;
};

// For values in `range`, which includes 0.
RowQuantization ChooseRowQuantization(Range<float> range, bool asymmetric);

// Chooses a quantization for `values` and applies it. If one of them is not finite, the scale is
// NaN, and so are the operator's results for this row.
RowQuantization QuantizeRow(std::span<const float> values, bool asymmetric, int8_t* quantized);

}  // namespace circlet
