#include "port.h"

#include <algorithm>

#include "base/error.h"
#include "graph/tensor_type.h"

namespace circlet::nnfw {
namespace {

NNFW_TYPE TypeOf(DataType type) {
  switch (type) {
    case DataType::kFloat32:
      return NNFW_TYPE_TENSOR_FLOAT32;
    case DataType::kInt32:
      return NNFW_TYPE_TENSOR_INT32;
    case DataType::kUint8:
      return NNFW_TYPE_TENSOR_QUANT8_ASYMM;
    case DataType::kBool:
      return NNFW_TYPE_TENSOR_BOOL;
    case DataType::kInt64:
      return NNFW_TYPE_TENSOR_INT64;
    case DataType::kInt8:
      return NNFW_TYPE_TENSOR_QUANT8_ASYMM_SIGNED;
    case DataType::kInt16:
      return NNFW_TYPE_TENSOR_QUANT16_SYMM_SIGNED;
    default:
      Fail(ErrorCode::kUnsupported, "there is no NNFW_TYPE for {}", type);
  }
}

bool TouchesCast(const SubgraphInfo& subgraph, int id) {
  return std::any_of(subgraph.nodes.begin(), subgraph.nodes.end(), [&](const NodeInfo& node) {
    return node.op == "CAST" && (node.inputs == std::vector{id} || node.outputs == std::vector{id});
  });
}

std::vector<Port> PortsOf(const SubgraphInfo& subgraph, const std::vector<int>& tensors) {
  std::vector<Port> ports;
  for (const int id : tensors) {
    const TensorInfo& tensor = subgraph.tensors[id];
    Port& port = ports.emplace_back();
    port.tensor = &tensor;
    port.touches_cast = tensor.type == DataType::kUint8 && TouchesCast(subgraph, id);
    port.dims = tensor.shape_signature;
  }
  return ports;
}

}  // namespace

nnfw_tensorinfo InfoOf(DataType type, std::span<const int64_t> dims) {
  RequireSupported(dims.size() <= NNFW_MAX_RANK, "the rank is {}, and NNFW_MAX_RANK is {}",
                   dims.size(), NNFW_MAX_RANK);
  nnfw_tensorinfo info{TypeOf(type), static_cast<int32_t>(dims.size()), {}};
  std::copy(dims.begin(), dims.end(), info.dims);
  return info;
}

nnfw_tensorinfo Port::Info() const {
  const DataType type = shown.floats ? DataType::kFloat32 : tensor->type;
  nnfw_tensorinfo info =
      shown.channels_first ? InfoOf(type, Permuted(dims, kToChannelsFirst)) : InfoOf(type, dims);
  if (touches_cast && !shown.floats) info.dtype = NNFW_TYPE_TENSOR_UINT8;
  return info;
}

void Port::SetDims(const nnfw_tensorinfo& info) {
  dims.assign(info.dims, info.dims + info.rank);
  if (shown.channels_first) dims = Permuted(dims, kToChannelsLast);
}

void Port::SetBuffer(NNFW_TYPE type, std::span<std::byte> bytes) {
  buffer = bytes;
  said_floats = type == NNFW_TYPE_TENSOR_FLOAT32 && !tensor->scales.empty() &&
                kQuantizedTypes.Contains(tensor->type);
  form.floats = shown.floats || said_floats;
}

// Earlier releases of ONE take FLOAT32 as a request to convert, and later ones ignore the type. A
// caller written for those gives the tensor's own bytes, or for an output somewhat more. Any other
// length is one of floats, and so is an error if it is short.
void Port::SettleType(std::span<const int64_t> shape, bool is_output) {
  if (!said_floats || shown.floats) return;
  const int64_t count = Shape(shape).elements();
  const size_t own = ByteSize(tensor->type, count);
  form.floats = is_output ? buffer.size() >= own + count : buffer.size() != own;
}

std::vector<int64_t> Port::RunDims() const {
  std::vector<int64_t> sizes = dims;
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    if (sizes[axis] < 0) sizes[axis] = tensor->shape[axis];
  }
  return sizes;
}

BufferForm Port::FormAt(size_t rank) const {
  return {form.channels_first && rank == 4, form.floats && tensor->type != DataType::kFloat32};
}

size_t Port::BufferBytes(std::span<const int64_t> shape) const {
  return ByteSize(form.floats ? DataType::kFloat32 : tensor->type, Shape(shape).elements());
}

Ports::Ports(const SubgraphInfo& subgraph, std::string signature_key)
    : signature(std::move(signature_key)),
      inputs(PortsOf(subgraph, subgraph.inputs)),
      outputs(PortsOf(subgraph, subgraph.outputs)) {}

std::vector<int64_t> Permuted(std::span<const int64_t> dims, std::span<const int32_t, 4> axes) {
  if (dims.size() != axes.size()) return {dims.begin(), dims.end()};
  return {dims[axes[0]], dims[axes[1]], dims[axes[2]], dims[axes[3]]};
}

}  // namespace circlet::nnfw
