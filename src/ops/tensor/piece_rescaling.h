#pragma once

#include <cmath>

#include "graph/tensor_type.h"
#include "ops/fixed_point.h"

namespace circlet {

// From the scale and zero point of a piece of CONCATENATION or PACK to those of the whole, in
// float32 as in TFLite.
class PieceRescaling {
 public:
  PieceRescaling(const TensorType& piece, const TensorType& whole)
      : factor_(piece.scale() * (1 / whole.scale())),
        bias_(static_cast<float>(-piece.zero_point()) * factor_),
        zero_point_(static_cast<float>(whole.zero_point())),
        range_(RangeOf(whole.dtype)) {}

  // fmax also turns the NaN that absurd scales can give into a number.
  int32_t operator()(int32_t value) const {
    const float steps = std::round(static_cast<float>(value) * factor_ + bias_) + zero_point_;
    return static_cast<int32_t>(std::fmin(std::fmax(steps, static_cast<float>(range_.min)),
                                          static_cast<float>(range_.max)));
  }

 private:
  float factor_, bias_, zero_point_;
  Range<int32_t> range_;
};

}  // namespace circlet
