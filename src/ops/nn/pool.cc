#include "ops/nn/pool.h"

namespace circlet {
namespace {

bool EveryWindowMeetsTheInput(const WindowAxis& axis) {
  return axis.output == 0 || (axis.TapsWithin(0, axis.input).count() > 0 &&
                              axis.TapsWithin(axis.output - 1, axis.input).count() > 0);
}

Shape InferPool(const Pool2D& op, const BoundNode& node, TypeSet types, int outputs) {
  node.RequireCounts(1, 1, outputs);
  const DataType type = node.Input(0, types).dtype;
  for (int i = 0; i < outputs; ++i) node.Output(i, type);
  RequireClamp(op.activation);
  if (type != DataType::kFloat32) QuantizedRange(op.activation, node.Output());
  return op.Geometry(node).OutputShape();
}

}  // namespace

void Pool2D::Fields(FieldList& field) {
  window.Fields(field);
  field("filter_height", filter_height);
  field("filter_width", filter_width);
  field("fused_activation_function", activation);
}

WindowGeometry Pool2D::Geometry(const BoundNode& node) const {
  RequireSupported(window.dilation_h == 1 && window.dilation_w == 1, "dilation is not implemented");
  const Operand& input = node.InputOfRank(0, 4);
  WindowGeometry geometry = window.Slide(input.shape, filter_height, filter_width);
  geometry.groups = geometry.input_channels;
  Require(EveryWindowMeetsTheInput(geometry.height) && EveryWindowMeetsTheInput(geometry.width),
          "with padding {}, a window lies wholly outside input {}", window.explicit_padding, input);
  return geometry;
}

Shapes Pool2D::Infer(const BoundNode& node) const {
  return InferPool(*this, node, {DataType::kFloat32, kQuantizedTypes}, 1);
}

Shapes L2Pool2D::Infer(const BoundNode& node) const {
  return InferPool(*this, node, DataType::kFloat32, 1);
}

Shapes MaxPoolWithArgmax2D::Infer(const BoundNode& node) const {
  return std::vector<Shape>(2, InferPool(*this, node, DataType::kFloat32, 2));
}

WindowGeometry MaxUnpool2D::Geometry(const BoundNode& node) const {
  const Shape& input = node.InputOfRank(0, 4).shape;
  const Shape output = window.SpreadShape(input, filter_height, filter_width, input[3]);
  WindowGeometry geometry = window.Spread(input, output, filter_height, filter_width);
  geometry.groups = geometry.input_channels;
  return geometry;
}

Shapes MaxUnpool2D::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Operand& values = node.Input(0, DataType::kFloat32);
  const Operand& indices = node.Input(1, DataType::kFloat32);
  Require(values.shape == indices.shape, "indices {} do not match values {}", indices, values);
  node.Output(0, DataType::kFloat32);
  RequireClamp(activation);
  return Geometry(node).OutputShape();
}

}  // namespace circlet
