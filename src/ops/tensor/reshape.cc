#include "ops/tensor/reshape.h"

#include <algorithm>

#include "ops/tensor/moved.h"

namespace circlet {
namespace {

int64_t NonZeroProduct(const Shape& shape) {
  int64_t product = 1;
  for (const int64_t size : shape.dims()) product *= std::max<int64_t>(size, 1);
  return product;
}

std::vector<int64_t> RequestedShape(const Reshape& op, const BoundNode& node) {
  const Operand* given = node.OptionalInput(1);
  if (given != nullptr && given->rank() == 1 && kIndexTypes.Contains(given->dtype)) {
    RequireSupported(given->elements() <= kMaxRank, "rank {} is over the limit of {}",
                     given->elements(), kMaxRank);
    return given->elements() == 0 ? std::vector<int64_t>() : node.Ints(1);
  }
  const int64_t elements = node.Input(0).elements();
  // Old converters wrote [0] for a scalar.
  if (op.new_shape.size() == 1 && op.new_shape[0] == 0 && elements == 1) return {};
  // Some writers state the shape nowhere but on the output.
  if (op.new_shape.empty() && elements != 1) return node.Output().shape.ToVector();
  return op.new_shape;
}

}  // namespace

void Reshape::Fields(FieldList& field) { field("new_shape", new_shape); }

Shape Reshape::OutputShape(const BoundNode& node) const {
  const Shape& input = node.Input(0).shape;
  const std::vector<int64_t> requested = RequestedShape(*this, node);
  std::vector<int64_t> dims = requested;
  if (const auto open = std::find(dims.begin(), dims.end(), -1); open != dims.end()) {
    Require(std::count(open, dims.end(), -1) == 1, "shape {} has more than one -1", requested);
    *open = 1;
    const Shape others = dims;
    // If both shapes have a zero, the other dimensions settle the open one.
    *open = others.elements() > 0 ? input.elements() / others.elements()
                                  : NonZeroProduct(input) / NonZeroProduct(others);
  }
  const Shape shape = dims;
  Require(shape.elements() == input.elements(), "cannot reshape {} into {}", input, requested);
  return shape;
}

Shapes Reshape::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 2);
  MovedInput(node, 0, kReshapedTypes);
  return SizedOutput(node, OutputShape(node));
}

void Squeeze::Fields(FieldList& field) { field("squeeze_dims", squeeze_dims); }

Shape Squeeze::OutputShape(const BoundNode& node) const {
  const Shape& input = node.Input(0).shape;
  std::array<bool, kMaxRank> listed{};
  for (const int64_t given : squeeze_dims) {
    const int axis = input.Axis(given);
    Require(input[axis] == 1, "cannot squeeze axis {} of {}, whose size is not 1", given, input);
    listed[axis] = true;
  }
  Shape shape = input;
  for (int axis = input.rank() - 1; axis >= 0; --axis) {
    if (squeeze_dims.empty() ? input[axis] == 1 : listed[axis]) shape = shape.Without(axis);
  }
  return shape;
}

Shapes Squeeze::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  MovedInput(node, 0, kReshapedTypes);
  return SizedOutput(node, OutputShape(node));
}

Shape ExpandDims::OutputShape(const BoundNode& node) const {
  const Shape& input = node.Input(0).shape;
  return input.Inserting(input.Inserting(0, 1).Axis(node.Int(1)), 1);
}

Shapes ExpandDims::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  MovedInput(node, 0, kReshapedTypes);
  return SizedOutput(node, OutputShape(node));
}

Shapes Bitcast::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  const Operand& input = node.Input(0, kPlainTypes);
  const DataType type = node.Output(0, kPlainTypes).dtype;
  const auto from = static_cast<int64_t>(ElementSize(input.dtype));
  const auto to = static_cast<int64_t>(ElementSize(type));
  if (from == to) return input.shape;
  if (from > to) return input.shape.Inserting(input.rank(), from / to);
  Require(input.shape.back() == to / from, "input {} needs a last axis of {} to become {}", input,
          to / from, type);
  return input.shape.Without(input.rank() - 1);
}

Shapes Densify::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  return MovedInput(node, 0).shape;
}

// The output tensor states the type too, and files without options leave this one at float32.
void ShapeOf::Fields(FieldList& field) { field.Ignore("out_type"); }

Shapes ShapeOf::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  node.Output(0, kIndexTypes);
  return Shape{node.Input(0).rank()};
}

Shapes RankOf::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  node.Input(0);
  node.Output(0, kIndexTypes);
  return Shape();
}

Shapes BroadcastArgs::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const DataType type = MovedInput(node, 0, kIndexTypes).dtype;
  return Shape{std::max(node.Input(0, type, 1).elements(), node.Input(1, type, 1).elements())};
}

}  // namespace circlet
