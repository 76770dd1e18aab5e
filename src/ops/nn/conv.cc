#include "ops/nn/conv.h"

namespace circlet {
namespace {

bool ScalesDiffer(const TensorType& weights) {
  if (!weights.per_channel()) return false;
  const std::vector<float>& scales = weights.quantization->scales;
  return std::count(scales.begin(), scales.end(), scales[0]) != std::ssize(scales);
}

// TFLite's uint8 kernels, which are the oldest, multiply the scales in float32.
WeightedOperands ConvOperands(const BoundNode& node, int input, int bias, int channel_axis,
                              Activation activation, DataType quantized_bias_type) {
  return {.input = node.Input(input),
          .weights = node.Input(1),
          .bias = node.OptionalInput(bias),
          .output = node.Output(),
          .channel_axis = channel_axis,
          .activation = activation,
          .quantized_bias_type = quantized_bias_type,
          .float_scale_product =
              node.Input(input).dtype == DataType::kUint8 && !node.Input(1).per_channel(),
          .asymmetric_input = true};
}

WindowGeometry TransposedGeometry(const Window& window, const Operand& input,
                                  const Operand& weights, const Shape& output) {
  Require(input.shape[3] > 0 && input.shape[3] == weights.shape[3],
          "weights {} do not match the channels of input {}", weights, input);
  Require(output.rank() == 4 && output[0] == input.shape[0] && output[3] == weights.shape[0],
          "output shape {} does not match input {} and weights {}", output, input, weights);
  return window.Spread(input.shape, output, weights.shape[1], weights.shape[2]);
}

template <typename Conv>
Shapes InferConv(const Conv& op, const BoundNode& node, int least_inputs) {
  node.RequireCounts(least_inputs, least_inputs + 1);
  const Shape output = op.Geometry(node).OutputShape();
  CheckWeighted(op.Operands(node));
  return output;
}

}  // namespace

void Conv2D::Fields(FieldList& field) {
  window.Fields(field);
  window.DilationFields(field);
  field("fused_activation_function", activation);
  field("quantized_bias_type", quantized_bias_type);
}

WindowGeometry Conv2D::Geometry(const BoundNode& node) const {
  const Operand& input = node.InputOfRank(0, 4);
  const Operand& weights = node.InputOfRank(1, 4);
  const auto [channels, height, width, depth] = weights.Dims<4>();
  Require(depth > 0 && input.shape[3] > 0 && input.shape[3] % depth == 0,
          "weights {} do not match the channels of input {}", weights, input);
  WindowGeometry geometry = window.Slide(input.shape, height, width);
  geometry.output_channels = channels;
  geometry.groups = input.shape[3] / depth;
  Require(channels % geometry.groups == 0, "weights {} do not divide into {} groups", weights,
          geometry.groups);
  return geometry;
}

WeightedOperands Conv2D::Operands(const BoundNode& node) const {
  WeightedOperands operands = ConvOperands(node, 0, 2, 0, activation, quantized_bias_type);
  const bool grouped = operands.input.shape[3] != operands.weights.shape[3];
  operands.asymmetric_input = grouped || ScalesDiffer(operands.weights);
  operands.weight_only = weight_only;
  return operands;
}

Shapes Conv2D::Infer(const BoundNode& node) const { return InferConv(*this, node, 2); }

void DepthwiseConv2D::Fields(FieldList& field) {
  window.Fields(field);
  window.DilationFields(field);
  field("fused_activation_function", activation);
  field.Ignore("depth_multiplier");  // The shapes say it, and old files get it wrong.
}

WindowGeometry DepthwiseConv2D::Geometry(const BoundNode& node) const {
  const Operand& input = node.InputOfRank(0, 4);
  const Operand& weights = node.InputOfRank(1, 4);
  const auto [one, height, width, channels] = weights.Dims<4>();
  Require(one == 1 && input.shape[3] > 0 && channels % input.shape[3] == 0,
          "weights {} do not match the channels of input {}", weights, input);
  WindowGeometry geometry = window.Slide(input.shape, height, width);
  geometry.output_channels = channels;
  geometry.groups = geometry.input_channels;
  return geometry;
}

WeightedOperands DepthwiseConv2D::Operands(const BoundNode& node) const {
  return ConvOperands(node, 0, 2, 3, activation, DataType::kFloat32);
}

Shapes DepthwiseConv2D::Infer(const BoundNode& node) const { return InferConv(*this, node, 2); }

void TransposeConv::Fields(FieldList& field) {
  window.Fields(field);
  field("fused_activation_function", activation);
  field("quantized_bias_type", quantized_bias_type);
}

WindowGeometry TransposeConv::Geometry(const BoundNode& node) const {
  const Operand& sizes = node.Input(0, kIndexTypes, 1);
  Require(sizes.elements() == 4, "input 0 is {}; expected the output's 4 dimensions", sizes);
  const Operand& weights = node.InputOfRank(1, 4);
  const Operand& input = node.InputOfRank(2, 4);
  // The batch follows the input, so that a model with a constant shape can still be resized.
  std::vector<int64_t> output = node.Ints(0);
  output[0] = input.shape[0];
  return TransposedGeometry(window, input, weights, output);
}

WeightedOperands TransposeConv::Operands(const BoundNode& node) const {
  return ConvOperands(node, 2, 3, 0, activation, quantized_bias_type);
}

Shapes TransposeConv::Infer(const BoundNode& node) const { return InferConv(*this, node, 3); }

void TransposeConvBias::Fields(FieldList& field) {
  window.Fields(field);
  field("fused_activation_function", activation);
}

WindowGeometry TransposeConvBias::Geometry(const BoundNode& node) const {
  const Operand& input = node.InputOfRank(0, 4);
  const Operand& weights = node.InputOfRank(1, 4);
  const Shape output =
      window.SpreadShape(input.shape, weights.shape[1], weights.shape[2], weights.shape[0]);
  return TransposedGeometry(window, input, weights, output);
}

WeightedOperands TransposeConvBias::Operands(const BoundNode& node) const {
  return ConvOperands(node, 0, 2, 0, activation, DataType::kFloat32);
}

Shapes TransposeConvBias::Infer(const BoundNode& node) const { return InferConv(*this, node, 2); }

}  // namespace circlet
