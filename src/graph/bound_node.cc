#include "graph/bound_node.h"

namespace circlet {
namespace {

const Operand& OfType(const Operand& operand, TypeSet types, std::string_view role, int index) {
  RequireSupported(types.Contains(operand.dtype), "{} {} is {}; expected {}", role, index, operand,
                   types);
  return operand;
}

}  // namespace

ValueNeeded::ValueNeeded(int input, TensorId tensor)
    : Error(ErrorCode::kUnsupported, Format("input {} is not a constant", input)),
      tensor_(tensor) {}

void BoundNode::RequireCounts(int least_inputs, int most_inputs, int outputs) const {
  Require(input_count() >= least_inputs, "has {} inputs; expected at least {}", input_count(),
          least_inputs);
  Require(input_count() <= most_inputs, "has {} inputs; expected at most {}", input_count(),
          most_inputs);
  Require(output_count() == outputs, "has {} outputs; expected {}", output_count(), outputs);
}

const Operand* BoundNode::OptionalInput(int index) const {
  if (index < 0 || index >= input_count() || node_->inputs[index] == kAbsent) return nullptr;
  return &operands_[node_->inputs[index]];
}

const Operand& BoundNode::Input(int index) const {
  const Operand* input = OptionalInput(index);
  if (input == nullptr) Fail(ErrorCode::kInvalidModel, "input {} is missing", index);
  return *input;
}

const Operand& BoundNode::Input(int index, TypeSet types) const {
  return OfType(Input(index), types, "input", index);
}

const Operand& BoundNode::Input(int index, TypeSet types, int rank) const {
  return OfType(InputOfRank(index, rank), types, "input", index);
}

const Operand& BoundNode::InputOfRank(int index, int rank) const {
  const Operand& input = Input(index);
  Require(input.rank() == rank, "input {} is {}; expected rank {}", index, input, rank);
  return input;
}

const Operand& BoundNode::Output(int index) const {
  Require(index < output_count(), "output {} is missing", index);
  return operands_[node_->outputs[index]];
}

const Operand& BoundNode::Output(int index, TypeSet types) const {
  return OfType(Output(index), types, "output", index);
}

const Operand& BoundNode::Intermediate(int index) const {
  Require(index < intermediate_count(), "intermediate tensor {} is missing", index);
  return operands_[node_->intermediates[index]];
}

const Tensor& BoundNode::Declaration(const Operand& operand) const {
  return graph_->subgraphs[subgraph_].tensors[operand.id];
}

const Operand& BoundNode::Known(int index) const {
  const Operand& input = Input(index);
  if (!input.constant()) throw ValueNeeded(index, input.id);
  return input;
}

std::vector<int64_t> BoundNode::Ints(int index) const {
  const Operand& input = Input(index, kIntegerTypes);
  const std::byte* data = Known(index).data.data();
  std::vector<int64_t> values(input.elements());
  for (int64_t i = 0; i < input.elements(); ++i) values[i] = IntegerAt(data, input.dtype, i);
  return values;
}

int64_t BoundNode::Int(int index) const {
  Require(Input(index).elements() == 1, "input {} is {}; expected one value", index, Input(index));
  return Ints(index)[0];
}

int64_t IntegerAt(const void* data, DataType type, int64_t index) {
  switch (type) {
    case DataType::kInt8:
      return static_cast<const int8_t*>(data)[index];
    case DataType::kUint8:
      return static_cast<const uint8_t*>(data)[index];
    case DataType::kInt16:
      return static_cast<const int16_t*>(data)[index];
    case DataType::kUint16:
      return static_cast<const uint16_t*>(data)[index];
    case DataType::kInt32:
      return static_cast<const int32_t*>(data)[index];
    case DataType::kUint32:
      return static_cast<const uint32_t*>(data)[index];
    case DataType::kInt64:
    case DataType::kUint64:
      return static_cast<const int64_t*>(data)[index];
    default:
      Fail(ErrorCode::kInvalidModel, "{} is not an integer type", type);
  }
}

DataType MainType(const Subgraph& subgraph, const Node& node) {
  const int index = node.op.traits().typed_input;
  if (index >= 0 && index < std::ssize(node.inputs) && node.inputs[index] != kAbsent) {
    return subgraph.tensors[node.inputs[index]].type.dtype;
  }
  return node.outputs.empty() ? DataType::kOpaque : subgraph.tensors[node.outputs[0]].type.dtype;
}

}  // namespace circlet
