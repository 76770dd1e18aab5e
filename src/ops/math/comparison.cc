#include "ops/math/comparison.h"

#include <optional>

#include "ops/math/quantized_binary.h"

namespace circlet {
namespace {

Shape InferComparison(const BoundNode& node, TypeSet types) {
  node.RequireCounts(2, 2);
  const Operand& a = node.Input(0, types);
  const Operand& b = node.Input(1, a.dtype);
  node.Output(0, DataType::kBool);
  if (kQuantizedTypes.Contains(a.dtype)) {
    [[maybe_unused]] const QuantizedComparison derivable(node);
  }
  return Broadcast(a.shape, b.shape);
}

void CheckSelection(const BoundNode& node, TypeSet types) {
  node.RequireCounts(3, 3);
  node.Input(0, DataType::kBool);
  const DataType type = node.Input(1, types).dtype;
  node.Input(2, type);
  node.Output(0, type);
}

// Converters mix scalars with one-element tensors, and declare which of the two the output is.
std::optional<Shape> SingleValueShape(const BoundNode& node) {
  const auto single = [&](int index) { return node.Input(index).elements() == 1; };
  const Shape& declared = node.Output().shape;
  if (!single(0) || !single(1) || !single(2) || declared.elements() != 1) return std::nullopt;
  return declared;
}

}  // namespace

Shapes Ordering::Infer(const BoundNode& node) const { return InferComparison(node, kTypes); }

Shapes Equality::Infer(const BoundNode& node) const { return InferComparison(node, kTypes); }

Shapes Select::Infer(const BoundNode& node) const {
  CheckSelection(node, kTypes);
  const Operand& x = node.Input(1);
  const Operand& y = node.Input(2);
  if (const std::optional<Shape> shape = SingleValueShape(node)) return *shape;
  Require(x.shape == y.shape || (x.elements() == 1 && y.elements() == 1),
          "input 2 is {}, but input 1 is {}", y, x);
  ConditionShape(node);
  return x.shape;
}

Shape Select::ConditionShape(const BoundNode& node) {
  const Operand& condition = node.Input(0);
  const Operand& values = node.Input(1);
  if (condition.shape == values.shape) return condition.shape;
  if (condition.elements() == 1) return {};
  Require(condition.rank() == 1 && values.rank() > 1 && condition.shape[0] == values.shape[0],
          "the condition {} does not fit values {}", condition, values);
  return Shape().PaddedTo(values.rank()).With(0, condition.shape[0]);
}

Shapes SelectV2::Infer(const BoundNode& node) const {
  CheckSelection(node, kTypes);
  if (const std::optional<Shape> shape = SingleValueShape(node)) return *shape;
  return Broadcast(node.Input(0).shape, Broadcast(node.Input(1).shape, node.Input(2).shape));
}

}  // namespace circlet
