#pragma once

#include <string>
#include <vector>

#include "circlet/tensor.h"
#include "formats/npy.h"

namespace circlet::cli {

Array ArrayOf(const TensorView& view);
Array StringArray(const Shape& shape, const std::vector<std::string_view>& strings);

// One step along the first axis, and its inverse. The steps must be alike, and at least one.
Array StepOf(const Array& stacked, int64_t step);
Array Stack(const std::vector<Array>& steps);

// The numbers that the values stand for: dequantized, as `tensor` says. Empty for strings and for
// complex or packed types.
std::vector<double> RealValues(const Array& array, const TensorInfo& tensor);

}  // namespace circlet::cli
