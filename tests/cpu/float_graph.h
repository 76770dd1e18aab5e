#pragma once

#include <cmath>

#include "ops/nn/conv.h"
#include "support/graph_builder.h"

namespace circlet::test {

// A GraphBuilder with seeded float weights that keep values near 1.
class FloatGraph : public GraphBuilder {
 public:
  explicit FloatGraph(uint64_t seed) : rng(seed) {}

  TensorId Image(const Shape& shape) { return Input(Type(DataType::kFloat32, shape)); }
  Shape ShapeOf(TensorId tensor) { return TypeOf(tensor).shape; }

  TensorId Weights(const Shape& shape, int64_t fan_in) {
    const double limit = 2 / std::sqrt(static_cast<double>(fan_in));
    return Constant(Random(Type(DataType::kFloat32, shape), rng, -limit, limit));
  }

  TensorId Conv(TensorId input, int64_t height, int64_t width, int64_t outputs,
                const Conv2D& op = {}, int64_t groups = 1) {
    const int64_t inputs = ShapeOf(input).back() / groups;
    return Add(op, {input, Weights({outputs, height, width, inputs}, height * width * inputs),
                    Weights({outputs}, 4)});
  }

  TensorId Depthwise(TensorId input, int64_t height, int64_t width, const DepthwiseConv2D& op = {},
                     int64_t multiplier = 1) {
    const int64_t outputs = ShapeOf(input).back() * multiplier;
    return Add(
        op, {input, Weights({1, height, width, outputs}, height * width), Weights({outputs}, 4)});
  }

  Rng rng;
};

}  // namespace circlet::test
