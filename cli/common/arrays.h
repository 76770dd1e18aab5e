#pragma once

#include <string>
#include <variant>
#include <vector>

#include "circlet/tensor.h"
#include "formats/npy.h"
#include "graph/tensor_type.h"

namespace circlet::cli {

// Holds any double exactly, and in a 64-bit program any integer.
using Real = long double;

// The types whose values RealValues can give.
inline constexpr TypeSet kRealTypes = {kIntegerTypes,       DataType::kBool,    DataType::kFloat16,
                                       DataType::kBFloat16, DataType::kFloat32, DataType::kFloat64};

inline bool IsQuantized(const TensorInfo& tensor) {
  return kIntegerTypes.Contains(tensor.type) && !tensor.scales.empty();
}

inline bool IsWhole(const Array& array, const TensorInfo& tensor) {
  return kIntegerTypes.Contains(array.dtype) && tensor.scales.empty();
}

// One value of an array of integers.
std::variant<int64_t, uint64_t> WholeValue(const Array& array, int64_t index);

Array ArrayOf(const TensorView& view);
Array StringArray(const Shape& shape, const std::vector<std::string_view>& strings);

// One step along the first axis, and its inverse. The steps must be alike, and at least one.
Array StepOf(const Array& stacked, int64_t step);
Array Stack(const std::vector<Array>& steps);

// The numbers that the values stand for: dequantized, as `tensor` says. Empty for strings and for
// complex or packed types.
std::vector<Real> RealValues(const Array& array, const TensorInfo& tensor);

double ScaleOf(const TensorInfo& input);  // Throws unless it has just one.
// The value that stands for a number in an input.
double Quantized(double real, const TensorInfo& input);
// Writes one element. Integers are rounded and saturate.
void StoreAs(DataType type, double value, std::byte* target);

}  // namespace circlet::cli
