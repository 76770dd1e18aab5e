#include "fuzz/mutate.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "ops/registry.h"

namespace circlet::test {
namespace {

constexpr size_t kLargestConstant = 1 << 18;
constexpr int kKinds = 21;

template <typename List>
auto& Pick(List& list, size_t index) {
  Require(std::size(list) != 0, "nothing to change");
  return list[index % std::size(list)];
}

int64_t Integer(uint8_t code) {
  constexpr int64_t kEdges[] = {-1,
                                -2,
                                -9,
                                64,
                                127,
                                128,
                                255,
                                256,
                                1000,
                                32767,
                                65536,
                                1 << 20,
                                1 << 30,
                                INT32_MAX,
                                INT32_MIN,
                                INT32_MAX - 1,
                                INT64_MAX,
                                INT64_MIN,
                                int64_t{1} << 32};
  return code < 160 ? code % 20 : Pick(kEdges, code);
}

float Real(uint8_t code) {
  constexpr float kEdges[] = {0, -1, 1e-45f, 1e-30f, 1e30f, 3e38f, INFINITY, -INFINITY, NAN};
  return code < 200 ? std::ldexp(1.0f + static_cast<float>(code % 4) / 4, code / 4 - 32)
                    : Pick(kEdges, code);
}

// A private copy of the tensor's data, repeated or cut to its present size.
std::span<std::byte> Refit(Tensor& tensor, Graph& graph) {
  RequireSupported(
      tensor.type.bytes() <= kLargestConstant && tensor.type.dtype != DataType::kString,
      "cannot refit");
  AlignedBytes bytes = AlignedBytes::Zeroed(tensor.type.bytes());
  const std::span<std::byte> target = bytes.span();
  for (size_t at = 0; at < target.size() && !tensor.data.empty(); at += tensor.data.size())
    std::memcpy(&target[at], tensor.data.data(), std::min(tensor.data.size(), target.size() - at));
  tensor.data = graph.Keep(std::move(bytes));
  return target;
}

// Gives the tensor a scale for each channel along `axis`, or else for each block.
void SpreadScales(TensorType& type, int axis, int block_size) {
  if (!type.quantized() || axis < 0 || axis >= type.rank()) return;
  Quantization quantization = *type.quantization;
  const int64_t count = block_size == 0 ? type.shape[axis] : type.elements() / block_size;
  const auto kept = std::clamp<size_t>(count, 1, kLargestConstant);
  quantization.scales.resize(kept, quantization.scales[0] * 0.75f);
  quantization.zero_points.resize(kept, quantization.zero_points[0]);
  quantization.axis = axis;
  quantization.block_size = block_size;
  type.quantization = std::make_shared<Quantization>(quantization);
}

void Reshape(Tensor& tensor, const Shape& shape, Graph& graph) {
  tensor.type.shape = shape;
  tensor.shape_signature.clear();
  if (tensor.data.data() != nullptr) Refit(tensor, graph);
  if (!tensor.type.per_channel()) return;
  SpreadScales(tensor.type, tensor.type.quantization->axis, tensor.type.quantization->block_size);
}

// Wherever a size occurs, which tends to keep the operands consistent.
void ReplaceSize(Subgraph& subgraph, int64_t from, int64_t to, Graph& graph) {
  for (Tensor& tensor : subgraph.tensors) {
    if (tensor.constant() && kIndexTypes.Contains(tensor.type.dtype) && !tensor.type.quantized())
      continue;
    std::vector<int64_t> dims = tensor.type.shape.ToVector();
    for (int64_t& dim : dims) dim = dim == from ? to : dim;
    if (!(Shape(dims) == tensor.type.shape)) Reshape(tensor, dims, graph);
  }
}

void SetElement(Tensor& tensor, const Mutation& m, Graph& graph) {
  const size_t size = ElementSize(tensor.type.dtype);
  if (!tensor.constant() || size == 0 || size > 8 || tensor.data.empty()) return;
  const int64_t integer = Integer(m.value);
  const float real = Real(m.value);
  std::memcpy(&Refit(tensor, graph)[m.place % tensor.type.elements() * size],
              tensor.type.dtype == DataType::kFloat32 ? static_cast<const void*>(&real) : &integer,
              size);
}

void Requantize(TensorType& type, const Mutation& m) {
  Quantization quantization = type.quantized() ? *type.quantization : Quantization{{1}, {0}};
  if (m.place % 2 == 0) {
    Pick(quantization.scales, m.place / 2) = Real(m.value);
  } else {
    Pick(quantization.zero_points, m.place / 2) = static_cast<int32_t>(Integer(m.value));
  }
  type.quantization = m.place == 255 ? nullptr : std::make_shared<Quantization>(quantization);
}

// Wherever that type occurs, which tends to keep the operands consistent.
void ReplaceType(Subgraph& subgraph, DataType from, DataType to, Graph& graph) {
  for (Tensor& tensor : subgraph.tensors) {
    if (tensor.type.dtype != from) continue;
    tensor.type.dtype = to;
    Reshape(tensor, tensor.type.shape, graph);
  }
}

// A constant becomes an input, or the reverse. Either way its data stays.
void ToggleInput(Subgraph& subgraph, TensorId id, Graph& graph) {
  Tensor& tensor = subgraph.tensors[id];
  if (std::erase(subgraph.inputs, id) != 0) {
    Refit(tensor, graph);
  } else if (tensor.constant()) {
    subgraph.inputs.push_back(id);
  }
}

// Drops the node's last output, or gives it another like it.
void ChangeOutputCount(Subgraph& subgraph, Node& node, bool more) {
  Require(!node.outputs.empty(), "nothing to change");
  if (more)
    return node.outputs.push_back(subgraph.AddTensor(subgraph.tensors[node.outputs.back()]));
  std::erase(subgraph.outputs, node.outputs.back());
  node.outputs.pop_back();
}

void SetAttribute(Node& node, const Mutation& m) {
  const OpDefinition* definition = OpRegistry::Get().Find(node.op.name());
  if (definition == nullptr) return;
  Attributes attributes = node.op.attributes();
  Attribute& attribute = Pick(attributes, m.place);
  if (!attribute.floats.empty()) {
    Pick(attribute.floats, m.place / 16) = Real(m.value);
  } else if (!attribute.text.empty()) {
    constexpr std::string_view kLetters = "abcijk.,-> ";
    Pick(attribute.text, m.place / 16) = Pick(kLetters, m.value);
  } else if (!attribute.ints.empty() && m.place / 16 == 14) {
    attribute.ints.pop_back();
  } else if (attribute.ints.empty() || m.place >= 240) {
    attribute.ints.push_back(Integer(m.value));
  } else {
    Pick(attribute.ints, m.place / 16) = Integer(m.value);
  }
  node.op = Op(*definition, attributes, false);
}

}  // namespace

void Apply(const Mutation& m, Graph& graph) {
  Subgraph& subgraph = Pick(graph.subgraphs, m.kind / kKinds);
  Tensor& tensor = Pick(subgraph.tensors, m.target);
  const auto id = static_cast<TensorId>(&tensor - subgraph.tensors.data());
  Node& node = Pick(subgraph.nodes, m.target);
  const Shape shape = tensor.type.shape;
  const int axis = shape.rank() == 0 ? 0 : m.place % shape.rank();
  const auto type = static_cast<DataType>(m.value % kDataTypeCount);
  switch (m.kind % kKinds) {
    case 0:
      return Reshape(tensor, shape.rank() == 0 ? shape : shape.With(axis, Integer(m.value)), graph);
    case 1:
      return Reshape(tensor,
                     shape.rank() == 0 || m.value % 2 ? shape.Inserting(axis, m.value % 3)
                                                      : shape.Without(axis),
                     graph);
    case 2:
    case 3:
      return ReplaceSize(subgraph, shape.rank() == 0 ? 1 : shape[axis], Integer(m.value), graph);
    case 4:
      tensor.type.dtype = type;
      return Reshape(tensor, shape, graph);
    case 5:
      return ReplaceType(subgraph, tensor.type.dtype, type, graph);
    case 6:
    case 7:
      return SetElement(tensor, m, graph);
    case 8:
    case 19:
      return Requantize(tensor.type, m);
    case 9:
    case 10:
      return SetAttribute(node, m);
    case 11:
      Pick(node.inputs, m.place) =
          static_cast<TensorId>(m.value % (subgraph.tensors.size() + 1)) - 1;
      return;
    case 12:
      return node.inputs.resize(m.value % (node.inputs.size() + 3),
                                node.inputs.empty() ? kAbsent : node.inputs[0]);
    case 13:
      node.op = Op(*Pick(OpRegistry::Get().definitions(), m.value), node.op.attributes(), false);
      return;
    case 14:
      return ToggleInput(subgraph, id, graph);
    case 15:  // Which keeps it from being fused away.
      return subgraph.outputs.push_back(id);
    case 16:
      return ChangeOutputCount(subgraph, node, m.value % 2 == 0);
    case 17:
      return SpreadScales(tensor.type, axis, m.value < 192 ? 0 : 1 << m.value % 7);
    case 18:
      tensor.shape_signature = shape.ToVector();
      Pick(tensor.shape_signature, m.place) = -1;
      return;
    default:
      tensor.is_variable = !tensor.is_variable;
  }
}

}  // namespace circlet::test
