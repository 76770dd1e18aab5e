#pragma once

#include <gmock/gmock.h>

#include <numeric>

#include "support/run.h"

namespace circlet::test {

using testing::HasSubstr;

inline const TensorType kFloat = Type(DataType::kFloat32);
inline const TensorType kInt = Type(DataType::kInt32);
inline const TensorType kLong = Type(DataType::kInt64);
inline const TensorType kText = Type(DataType::kString);

// 1, 2, 3, ... in float32.
inline Value Counting(const Shape& shape) {
  std::vector<double> values(shape.elements());
  std::iota(values.begin(), values.end(), 1);
  return F32(shape, values);
}

inline Value Scalar(int value) { return I32({}, {static_cast<double>(value)}); }

inline Value I64(const Shape& shape, const std::vector<double>& values) {
  return Make(Type(DataType::kInt64, shape), values);
}

inline Value Bytes(const TensorType& type, const std::vector<uint8_t>& bytes) {
  const auto raw = std::as_bytes(std::span(bytes));
  return {type, {raw.begin(), raw.end()}};
}

inline std::string Refusal(const Op& op, const std::vector<Value>& inputs,
                           const std::vector<TensorType>& outputs = {kFloat}) {
  return ErrorOf([&] { EvalMany(op, inputs, outputs); });
}

// One node whose first input is the model's and whose others are constants.
inline Model WithConstants(const Op& op, const std::vector<Value>& inputs,
                           const TensorType& output) {
  GraphBuilder graph;
  std::vector<TensorId> ids = {graph.Input(inputs[0].type)};
  for (size_t i = 1; i < inputs.size(); ++i) ids.push_back(graph.Constant(inputs[i]));
  graph.Output(graph.Add(op, ids, output));
  return graph.Build();
}

// Like Eval, and also expects the same result when all inputs but the first are constants.
inline Value EvalBothWays(const Op& op, const std::vector<Value>& inputs) {
  Value result = Eval(op, inputs);
  EXPECT_EQ(RunModel(WithConstants(op, inputs, inputs[0].type), {inputs[0]})[0], result);
  return result;
}

}  // namespace circlet::test
