#include "compiler/operands.h"

#include "graph/verify.h"

namespace circlet {

std::vector<Operand> DeclaredOperands(const Subgraph& subgraph, std::span<const TensorId> results) {
  std::vector<Operand> operands;
  operands.reserve(subgraph.tensors.size());
  for (const Tensor& tensor : subgraph.tensors) {
    operands.push_back({tensor.type, static_cast<TensorId>(operands.size()),
                        tensor.constant() ? tensor.data : std::span<const std::byte>(),
                        tensor.is_variable});
  }
  for (const Node& node : subgraph.nodes) {
    for (const TensorId id : node.inputs) {
      if (id != kAbsent) ++operands[id].readers;
    }
  }
  for (const TensorId id : results) ++operands[id].readers;
  return operands;
}

void SetShape(Operand& operand, const Shape& shape) {
  operand.shape = shape;
  try {
    VerifyQuantization(operand);
  } catch (...) {
    RethrowAt(Format("tensor {}", operand.id));
  }
}

void SetOutputShapes(const Node& node, const Shapes& shapes, std::vector<Operand>& operands) {
  Require(shapes.list().size() == node.outputs.size(), "has {} outputs; expected {}",
          node.outputs.size(), shapes.list().size());
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    Operand& output = operands[node.outputs[i]];
    RequireSupported(output.dtype != DataType::kString, "output {} cannot be a string", i);
    SetShape(output, shapes.list()[i]);
  }
}

bool HasOnlyConstantInputs(const BoundNode& node) {
  for (int i = 0; i < node.input_count(); ++i) {
    const Operand* input = node.OptionalInput(i);
    if (input != nullptr && !input->constant()) return false;
  }
  return true;
}

bool HasEmptyOperand(const BoundNode& node) {
  for (int i = 0; i < node.input_count(); ++i) {
    const Operand* input = node.OptionalInput(i);
    if (input != nullptr && input->elements() == 0) return true;
  }
  for (int i = 0; i < node.output_count(); ++i) {
    if (node.Output(i).elements() == 0) return true;
  }
  return false;
}

uint64_t OutputBytes(const BoundNode& node) {
  uint64_t bytes = 0;
  for (int i = 0; i < node.output_count(); ++i) bytes += node.Output(i).bytes();
  return bytes;
}

}  // namespace circlet
