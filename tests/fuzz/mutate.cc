#include "fuzz/mutate.h"

#include <cmath>
#include <cstring>

#include "base/error.h"
#include "ops/registry.h"

namespace circlet::test {
namespace {

constexpr size_t kLargestConstant = 1 << 20;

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
  for (size_t i = 0; i < target.size() && !tensor.data.empty(); ++i)
    target[i] = Pick(tensor.data, i);
  tensor.data = graph.Keep(std::move(bytes));
  return target;
}

void Reshape(Tensor& tensor, const Shape& shape, Graph& graph) {
  tensor.type.shape = shape;
  tensor.shape_signature.clear();
  if (tensor.constant()) Refit(tensor, graph);
  if (!tensor.type.per_channel() || tensor.type.quantization->axis >= shape.rank()) return;
  Quantization quantization = *tensor.type.quantization;
  const auto channels = std::min<size_t>(shape[quantization.axis], kLargestConstant);
  quantization.scales.resize(channels, quantization.scales[0]);
  quantization.zero_points.resize(channels, quantization.zero_points[0]);
  tensor.type.quantization = std::make_shared<Quantization>(quantization);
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

void SetAttribute(Node& node, const Mutation& m) {
  const OpDefinition* definition = OpRegistry::Get().Find(node.op.name());
  if (definition == nullptr) return;
  Attributes attributes = node.op.attributes();
  Attribute& attribute = Pick(attributes, m.place);
  if (!attribute.floats.empty()) {
    Pick(attribute.floats, m.place / 16) = Real(m.value);
  } else if (attribute.ints.empty() || m.place >= 240) {
    attribute.ints.push_back(Integer(m.value));
  } else {
    Pick(attribute.ints, m.place / 16) = Integer(m.value);
  }
  node.op = Op(*definition, attributes, false);
}

}  // namespace

void Apply(const Mutation& m, Graph& graph) {
  Subgraph& subgraph = Pick(graph.subgraphs, m.kind / 16);
  Tensor& tensor = Pick(subgraph.tensors, m.target);
  Node& node = Pick(subgraph.nodes, m.target);
  const Shape shape = tensor.type.shape;
  const int axis = shape.rank() == 0 ? 0 : m.place % shape.rank();
  const auto type = static_cast<DataType>(m.value % kDataTypeCount);
  switch (m.kind % 16) {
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
    case 5: {
      const DataType from = tensor.type.dtype;
      for (Tensor& other : subgraph.tensors) {
        if (other.type.dtype != from) continue;
        other.type.dtype = type;
        Reshape(other, other.type.shape, graph);
      }
      return;
    }
    case 6:
    case 7:
      return SetElement(tensor, m, graph);
    case 8:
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
    case 14:  // A constant becomes an input, or the reverse.
      if (tensor.constant())
        return subgraph.inputs.push_back(static_cast<TensorId>(&tensor - subgraph.tensors.data()));
      if (std::erase(subgraph.inputs, &tensor - subgraph.tensors.data()) != 0) Refit(tensor, graph);
      return;
    default:
      tensor.is_variable = !tensor.is_variable;
  }
}

}  // namespace circlet::test
