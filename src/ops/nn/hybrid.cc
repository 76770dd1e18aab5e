#include "ops/nn/hybrid.h"

#include <algorithm>
#include <cmath>

namespace circlet {
namespace {

constexpr int32_t kHighest = INT8_MAX;

RowQuantization Symmetric(Range<float> range) {
  const float magnitude = std::max(-range.min, range.max);
  return {.scale = magnitude / kHighest, .inverse_scale = kHighest / magnitude};
}

// The zero point is measured from the end of the range where that loses less precision.
RowQuantization Asymmetric(Range<float> range) {
  const double scale = (range.max - range.min) / double{kHighest - INT8_MIN};
  const double below = range.min / scale;
  const double above = range.max / scale;
  const double zero_point =
      -INT8_MIN - below < kHighest + above ? INT8_MIN - below : kHighest - above;
  return {.scale = static_cast<float>(scale),
          .inverse_scale = 1 / static_cast<float>(scale),
          .zero_point =
              static_cast<int32_t>(std::round(std::clamp<double>(zero_point, INT8_MIN, kHighest))),
          .lowest = INT8_MIN};
}

}  // namespace

int8_t RowQuantization::Quantize(float value) const {
  const float steps = std::round(value * inverse_scale);
  // A range so small that its inverse overflows gives 0 * infinity here.
  const float shifted = (std::isnan(steps) ? 0 : steps) + static_cast<float>(zero_point);
  return static_cast<int8_t>(std::clamp<float>(shifted, static_cast<float>(lowest), kHighest));
}

RowQuantization ChooseRowQuantization(Range<float> range, bool asymmetric) {
  if (!std::isfinite(range.min) || !std::isfinite(range.max)) {
    return {.scale = NAN, .inverse_scale = 0};
  }
  if (range.min == range.max) return {};
  return asymmetric ? Asymmetric(range) : Symmetric(range);
}

RowQuantization QuantizeRow(std::span<const float> values, bool asymmetric, int8_t* quantized) {
  Range<float> range = {0, 0};
  for (const float value : values) {
    range.min = std::min(range.min, value);
    range.max = std::isnan(value) ? INFINITY : std::max(range.max, value);
  }
  const RowQuantization quantization = ChooseRowQuantization(range, asymmetric);
  for (const float value : values) *quantized++ = quantization.Quantize(value);
  return quantization;
}

}  // namespace circlet
