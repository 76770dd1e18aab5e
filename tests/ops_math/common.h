#pragma once

#include <gmock/gmock.h>

#include <cmath>

#include "support/run.h"

namespace circlet::test {

using ::testing::HasSubstr;
using enum DataType;

inline Value Vector(DataType type, const std::vector<double>& values) {
  return Make(Type(type, {std::ssize(values)}), values);
}

inline Value Floats(const std::vector<double>& values) { return Vector(kFloat32, values); }
inline Value Bools(const std::vector<double>& values) { return Vector(kBool, values); }

inline Value Quantized(DataType type, float scale, int32_t zero_point,
                       const std::vector<double>& values) {
  return Make(Type(type, {std::ssize(values)}, scale, zero_point), values);
}

// NaN matches NaN.
MATCHER_P(IsNear, expected, "is near " + ::testing::PrintToString(expected)) {
  const std::string difference = Difference(arg, expected, 1e-5);
  *result_listener << difference;
  return difference.empty();
}

inline std::string Refusal(const Op& op, const std::vector<Value>& inputs,
                           const TensorType& output) {
  return ErrorOf([&] { Eval(op, inputs, output); });
}
inline std::string Refusal(const Op& op, const std::vector<Value>& inputs) {
  return Refusal(op, inputs, inputs[0].type);
}

}  // namespace circlet::test
