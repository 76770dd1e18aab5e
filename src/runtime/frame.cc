#include "runtime/frame.h"

#include <algorithm>
#include <cstring>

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

DynamicTensor& Frame::MakeValue(TensorId id) {
  const Tensor& tensor = subgraph().tensors[id];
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
    if (!values_[id] || !subgraph().tensors[id].is_variable) continue;
    DynamicTensor& value = *values_[id];
    const Tensor& tensor = subgraph().tensors[id];
    // It may be an input, and borrowed.
    value.Resize(value.shape(), ByteSize(tensor.type.dtype, value.shape().elements()));
    InitializeVariable(tensor, value.bytes());
  }
}

}  // namespace circlet
