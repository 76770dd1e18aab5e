#include "ops/fused_activation.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace circlet {

void RequireClamp(Activation activation) {
  RequireSupported(activation < Activation::kTanh, "fused activation {} is not implemented",
                   activation == Activation::kTanh ? "TANH" : "SIGN_BIT");
}

Range<float> FloatRange(Activation activation) {
  RequireClamp(activation);
  switch (activation) {
    case Activation::kRelu:
      return {0, INFINITY};
    case Activation::kReluN1To1:
      return {-1, 1};
    case Activation::kRelu6:
      return {0, 6};
    default:
      return {-INFINITY, INFINITY};
  }
}

Range<int32_t> QuantizedRange(Activation activation, const TensorType& output) {
  const Range<int32_t> limits = RangeOf(output.dtype);
  if (activation == Activation::kNone) return limits;
  RequirePerTensor(output, "output");
  const auto quantize = [&](float real) {
    const double steps = double{std::round(real / output.scale())} + output.zero_point();
    return static_cast<int32_t>(std::clamp<double>(steps, limits.min, limits.max));
  };
  const Range<float> range = FloatRange(activation);
  return {quantize(range.min), quantize(range.max)};
}

}  // namespace circlet
