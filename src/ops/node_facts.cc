#include "ops/node_facts.h"

#include "ops/math/binary.h"
#include "ops/tensor/reshape.h"

namespace circlet {

bool IsReshape(const BoundNode& node) {
  return node.Is<Reshape>() || node.Is<Squeeze>() || node.Is<ExpandDims>();
}

Activation ActivationOf(const BoundNode& node) {
  if (const auto* op = node.As<Add>()) return op->activation;
  if (const auto* op = node.As<Sub>()) return op->activation;
  if (const auto* op = node.As<Mul>()) return op->activation;
  if (const auto* op = node.As<Div>()) return op->activation;
  return Activation::kNone;
}

std::optional<float> ScalarOf(const Operand& operand) {
  if (operand.dtype != DataType::kFloat32 || !operand.constant() || operand.elements() != 1)
    return {};
  return operand.Values<float>()[0];
}

bool CanDefer(const BoundNode* node) {
  if (node == nullptr || node->output_count() != 1) return false;
  for (int i = 0; i < node->input_count(); ++i) {
    const Operand* input = node->OptionalInput(i);
    if (input != nullptr && input->is_variable) return false;
  }
  return !node->Output().is_variable;
}

}  // namespace circlet
