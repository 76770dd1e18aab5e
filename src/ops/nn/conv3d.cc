#include "ops/nn/conv3d.h"

namespace circlet {
namespace {

// Without the outputs' sizes and the padding.
VolumeGeometry Unresolved(const Conv3D& op, const WeightedOperands& operands, int depth_axis) {
  const Shape& input = operands.input.shape;
  const Shape& weights = operands.weights.shape;
  Require(input[4] > 0 && input[4] == weights[depth_axis],
          "weights {} do not match the channels of input {}", operands.weights, operands.input);
  const auto axis = [&](int index, int32_t stride, int32_t dilation) {
    return WindowAxis{
        .input = input[index + 1], .size = weights[index], .stride = stride, .dilation = dilation};
  };
  return {{.batches = input[0],
           .input_channels = input[4],
           .output_channels = operands.channels(),
           .height = axis(1, op.stride_h, op.dilation_h),
           .width = axis(2, op.stride_w, op.dilation_w)},
          axis(0, op.stride_d, op.dilation_d)};
}

WeightedOperands VolumeOperands(const BoundNode& node, int input, int bias, int channel_axis,
                                Activation activation) {
  return {.input = node.Input(input, DataType::kFloat32, 5),
          .weights = node.Input(1, DataType::kFloat32, 5),
          .bias = node.OptionalInput(bias),
          .output = node.Output(),
          .channel_axis = channel_axis,
          .activation = activation};
}

Shape OutputShape(const VolumeGeometry& g) {
  return {g.batches, g.depth.output, g.height.output, g.width.output, g.output_channels};
}

}  // namespace

void Conv3D::Fields(FieldList& field) {
  field("padding", padding);
  field("stride_d", stride_d);
  field("stride_h", stride_h);
  field("stride_w", stride_w);
  field("dilation_d_factor", dilation_d);
  field("dilation_h_factor", dilation_h);
  field("dilation_w_factor", dilation_w);
  field("fused_activation_function", activation);
}

VolumeGeometry Conv3D::Geometry(const BoundNode& node) const {
  VolumeGeometry geometry = Unresolved(*this, Operands(node), 3);
  for (WindowAxis* axis : {&geometry.depth, &geometry.height, &geometry.width}) {
    *axis = SlideAxis(*axis, padding);
  }
  return geometry;
}

WeightedOperands Conv3D::Operands(const BoundNode& node) const {
  return VolumeOperands(node, 0, 2, 4, activation);
}

Shapes Conv3D::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 3);
  CheckWeighted(Operands(node));
  return OutputShape(Geometry(node));
}

VolumeGeometry Conv3DTranspose::Geometry(const BoundNode& node) const {
  VolumeGeometry geometry = Unresolved(*this, Operands(node), 4);
  const Operand& sizes = node.Input(0, kIndexTypes, 1);
  Require(sizes.elements() == 5, "input 0 is {}; expected the output's 5 dimensions", sizes);
  const Shape output = node.Ints(0);
  bool fits = output[4] == geometry.output_channels;
  int index = 1;
  for (WindowAxis* axis : {&geometry.depth, &geometry.height, &geometry.width}) {
    axis->output = output[index++];
    *axis = SpreadAxis(*axis, padding);
    WindowAxis forward = *axis;
    forward.input = axis->output;
    fits = fits && SlideAxis(forward, padding).output == axis->input;
  }
  Require(fits, "output shape {} does not match input {} and weights {}", output, node.Input(2),
          node.Input(1));
  return geometry;
}

WeightedOperands Conv3DTranspose::Operands(const BoundNode& node) const {
  return VolumeOperands(node, 2, 3, 3, activation);
}

Shapes Conv3DTranspose::Infer(const BoundNode& node) const {
  node.RequireCounts(3, 4);
  CheckWeighted(Operands(node));
  return OutputShape(Geometry(node));
}

}  // namespace circlet
