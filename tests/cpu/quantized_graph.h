#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "ops/math/binary.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/nn/pool.h"
#include "ops/tensor/pad.h"
#include "support/graph_builder.h"

namespace circlet::test {

// Builds quantized layers with seeded weights, and scales that spread the results over the range.
class QuantizedGraph {
 public:
  explicit QuantizedGraph(uint64_t seed)
      : rng(seed), dtype(seed % 3 ? DataType::kInt8 : DataType::kUint8) {}

  TensorType Activations(const Shape& shape = {}) {
    return Type(dtype, shape, rng.Real(0.01f, 0.06f) / (wide() ? 256 : 1), ZeroPoint());
  }
  TensorId Input(const Shape& shape) { return builder.Input(Activations(shape)); }
  Shape ShapeOf(TensorId tensor) { return builder.TypeOf(tensor).shape; }

  Activation AnyActivation() {
    return rng.Pick(
        {Activation::kNone, Activation::kRelu, Activation::kRelu6, Activation::kReluN1To1});
  }

  TensorId Conv(TensorId x, int64_t channels, int64_t height, int64_t width,
                const Window& window = {}, int64_t groups = 1) {
    const int64_t depth = ShapeOf(x).back() / groups;
    return Weighted(Conv2D{window, AnyActivation()}, {x}, {channels, height, width, depth}, 0);
  }
  TensorId Depthwise(TensorId x, int64_t height, int64_t width, const Window& window = {},
                     int64_t multiplier = 1) {
    return Weighted(DepthwiseConv2D{window, AnyActivation()}, {x},
                    {1, height, width, ShapeOf(x).back() * multiplier}, 3);
  }
  TensorId Connected(TensorId x, int64_t channels) {
    return Weighted(FullyConnected{AnyActivation()}, {x}, {channels, ShapeOf(x).back()}, 0);
  }
  TensorId Transposed(TensorId x, const Shape& output, int64_t height, int64_t width,
                      const Window& window) {
    return Weighted(TransposeConv{window, AnyActivation()},
                    {builder.Constant(Ints(output.ToVector())), x},
                    {output[3], height, width, ShapeOf(x).back()}, 0);
  }
  TensorId Padded(TensorId x, int most) {
    const auto any = [&] { return static_cast<double>(rng.Int(0, most)); };
    const Value amounts = I32({4, 2}, {0, 0, any(), any(), any(), any(), 0, 0});
    return builder.Add(Pad{}, {x, builder.Constant(amounts)});
  }
  TensorId Sum(TensorId a, TensorId b) {
    return builder.Add(Add{AnyActivation()}, {a, b}, Activations());
  }

  Rng rng;
  GraphBuilder builder;
  DataType dtype;
  DataType signed_weights = DataType::kInt8;
  DataType wide_bias = DataType::kInt64;  // With int32, the sums of int16 layers wrap.
  // Multipliers are this many powers of two either side of the one that suits the weights.
  float multiplier_spread = 1;

 private:
  bool wide() const { return dtype == DataType::kInt16; }
  int32_t ZeroPoint() {
    if (wide()) return 0;
    return static_cast<int32_t>(RangeOf(dtype).min + (rng.Chance(0.3) ? 0 : rng.Int(0, 255)));
  }

  // `inputs` ends with the image; the weights go second and the bias last.
  TensorId Weighted(const Op& op, std::vector<TensorId> inputs, const Shape& shape, int axis) {
    const TensorType output = Activations();
    const float input_scale = builder.TypeOf(inputs.back()).scale();
    const int64_t channels = shape[axis];
    const int64_t depth = shape.elements() / channels;
    const float reach =
        std::sqrt(static_cast<float>(depth)) * (signed_weights == DataType::kInt4 ? 8 : 128);
    std::vector<float> scales(dtype == DataType::kUint8 ? 1 : channels);
    // Past this, rescaling could overflow, and the layer would not reach the integer kernels.
    const float largest_factor = std::max(0.99f, 0x1p30f / 0x1p22f / static_cast<float>(depth));
    for (float& scale : scales) {
      const float factor = std::exp2(rng.Real(-1, 1) * multiplier_spread) / reach;
      scale = output.scale() / input_scale * std::min(factor, largest_factor);
    }
    const TensorType weights = dtype == DataType::kUint8
                                   ? Type(dtype, shape, scales[0], ZeroPoint())
                                   : PerChannel(signed_weights, shape, scales, axis);
    inputs.insert(inputs.begin() + 1, builder.Constant(Random(weights, rng)));
    for (float& scale : scales) scale *= input_scale;
    const TensorType bias =
        PerChannel(wide() ? wide_bias : DataType::kInt32, {channels}, scales, 0);
    if (rng.Chance(0.9))
      inputs.push_back(builder.Constant(Random(bias, rng, -30 * reach, 30 * reach)));
    return builder.Add(op, inputs, output);
  }
};

}  // namespace circlet::test
