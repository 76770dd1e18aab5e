#include "ops/math/binary.h"

#include "ops/math/quantized_binary.h"

namespace circlet {
namespace {

template <typename Quantized>
Shape Checked(const BoundNode& node, const Shape& shape,
              Activation activation = Activation::kNone) {
  RequireClamp(activation);
  if (IsQuantized(node)) {
    [[maybe_unused]] const Quantized derivable(node);
  }
  return shape;
}

}  // namespace

Shape InferBinary(const BoundNode& node, TypeSet types) {
  node.RequireCounts(2, 2);
  const Operand& a = node.Input(0, types);
  node.Output(0, a.dtype);
  return Broadcast(a.shape, node.Input(1, a.dtype).shape);
}

bool IsQuantized(const BoundNode& node) {
  return kQuantizedTypes.Contains(node.Input(0).dtype) &&
         (node.Input(0).quantized() || node.Output().quantized());
}

void Add::Fields(FieldList& field) {
  field("fused_activation_function", activation);
  field("pot_scale_int16", pot_scale_int16);
}

Shapes Add::Infer(const BoundNode& node) const {
  return Checked<QuantizedAdd>(node, InferBinary(node, kTypes), activation);
}

void Sub::Fields(FieldList& field) {
  field("fused_activation_function", activation);
  field("pot_scale_int16", pot_scale_int16);
}

Shapes Sub::Infer(const BoundNode& node) const {
  return Checked<QuantizedAdd>(node, InferBinary(node, kTypes), activation);
}

void Mul::Fields(FieldList& field) { field("fused_activation_function", activation); }

Shapes Mul::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Operand& a = node.Input(0, kTypes);
  const bool may_narrow = a.dtype == DataType::kInt16 && a.quantized();
  node.Output(0, may_narrow ? kQuantizedTypes : a.dtype);
  RequireSupported(a.dtype != DataType::kComplex64 || activation == Activation::kNone,
                   "a fused activation has no meaning for complex64");
  return Checked<QuantizedMul>(node, Broadcast(a.shape, node.Input(1, a.dtype).shape), activation);
}

void Div::Fields(FieldList& field) { field("fused_activation_function", activation); }

Shapes Div::Infer(const BoundNode& node) const {
  return Checked<QuantizedDiv>(node, InferBinary(node, kTypes), activation);
}

Shapes SquaredDifference::Infer(const BoundNode& node) const {
  return Checked<QuantizedSquaredDifference>(node, InferBinary(node, kTypes));
}

Shapes Prelu::Infer(const BoundNode& node) const {
  const Shape shape = InferBinary(node, kTypes);
  if (node.Input(0).dtype != DataType::kFloat32) RequirePerTensor(node.Input(0), "input");
  return Checked<QuantizedPrelu>(node, shape);
}

Shapes AddN::Infer(const BoundNode& node) const {
  node.RequireCounts(1, BoundNode::kUnlimited);
  const Operand& first = node.Input(0, kTypes);
  for (int i = 1; i < node.input_count(); ++i) {
    Require(node.Input(i, first.dtype).shape == first.shape, "input {} is {}, but input 0 is {}", i,
            node.Input(i), first);
  }
  node.Output(0, first.dtype);
  return first.shape;
}

}  // namespace circlet
