#include "compiler/frame.h"

#include <algorithm>
#include <cstring>

#include "compiler/compilation.h"
#include "compiler/operands.h"

namespace circlet {
namespace {

// Its data if it has some, and otherwise real zero.
void InitializeVariable(const Tensor& tensor, std::span<std::byte> bytes) {
  if (tensor.data.size() == bytes.size()) {
    std::copy(tensor.data.begin(), tensor.data.end(), bytes.begin());
    return;
  }
  const int32_t zero = kQuantizedTypes.Contains(tensor.type.dtype) ? tensor.type.zero_point() : 0;
  const size_t size = zero == 0 ? 1 : ElementSize(tensor.type.dtype);
  for (size_t at = 0; at < bytes.size(); at += size) std::memcpy(&bytes[at], &zero, size);
}

}  // namespace

Frame::Frame(const Compilation& compilation, int subgraph)
    : index_(subgraph),
      subgraph_(compilation.graph().subgraphs[subgraph]),
      operands_(DeclaredOperands(subgraph_, compilation.Results(subgraph))),
      lives_(operands_.size()),
      values_(operands_.size()) {
  for (const Operand& operand : operands_) lives_[operand.id].readers = operand.readers;
  for (size_t position = 0; position < subgraph_.nodes.size(); ++position) {
    for (const TensorId id : subgraph_.nodes[position].inputs) {
      if (id != kAbsent) lives_[id].needed = position + 1;
    }
    for (const TensorId id : subgraph_.nodes[position].outputs) lives_[id].ready = position + 1;
  }
  for (const TensorId id : compilation.Results(subgraph)) lives_[id].needed = SIZE_MAX;
}

DynamicTensor& Frame::MakeValue(TensorId id) {
  const Tensor& tensor = subgraph_.tensors[id];
  auto value = std::make_unique<DynamicTensor>();
  if (tensor.is_variable) {
    value->Resize(tensor.type.shape, tensor.type.bytes());
    InitializeVariable(tensor, value->bytes());
  } else {
    value->Borrow(tensor.type.shape, tensor.data);
  }
  values_[id] = std::move(value);
  return *values_[id];
}

void Frame::ResetVariables() {
  for (size_t id = 0; id < values_.size(); ++id) {
    if (!values_[id] || !subgraph_.tensors[id].is_variable) continue;
    DynamicTensor& value = *values_[id];
    const Tensor& tensor = subgraph_.tensors[id];
    // It may be an input, and borrowed.
    value.Resize(value.shape(), ByteSize(tensor.type.dtype, value.shape().elements()));
    InitializeVariable(tensor, value.bytes());
  }
}

Operand& Frame::ResetOperand(TensorId id) {
  Operand& operand = operands_[id];
  operand.shape = subgraph_.tensors[id].type.shape;
  operand.data = {};
  operand.readers = lives_[id].readers;
  return operand;
}

}  // namespace circlet
