#include "support/graph_text.h"

#include <functional>

#include "base/format.h"
#include "base/text.h"

namespace circlet::test {
namespace {

std::vector<int64_t> Wide(const std::vector<TensorId>& ids) { return {ids.begin(), ids.end()}; }

size_t Hash(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>()(AsText(bytes));
}

std::string TextOf(const Tensor& tensor) {
  const Quantization q = tensor.type.quantized() ? *tensor.type.quantization : Quantization();
  return Format("'{}' {} {} {} data {} scales {} {} {} {}\n", tensor.name, tensor.type,
                tensor.shape_signature, int{tensor.is_variable}, Hash(tensor.data),
                Hash(std::as_bytes(std::span(q.scales))),
                Hash(std::as_bytes(std::span(q.zero_points))), q.axis, q.block_size);
}

std::string TextOf(const Node& node) {
  std::string text = Format("{} {} {} {} {}", node.op_name(), Wide(node.inputs), Wide(node.outputs),
                            Wide(node.intermediates), Hash(node.custom_options));
  for (const Attribute& a : node.op.attributes()) {
    text += Format(" {}={}{}{}", a.name, a.ints, Hash(std::as_bytes(std::span(a.floats))), a.text);
  }
  return text + "\n";
}

}  // namespace

std::string TextOf(const Graph& graph) {
  std::string text = graph.description + "\n";
  for (const Subgraph& subgraph : graph.subgraphs) {
    text += Format("subgraph '{}' {} {}\n", subgraph.name, Wide(subgraph.inputs),
                   Wide(subgraph.outputs));
    for (const Tensor& tensor : subgraph.tensors) text += TextOf(tensor);
    for (const Node& node : subgraph.nodes) text += TextOf(node);
  }
  for (const SignatureDef& signature : graph.signatures) {
    text += Format("signature '{}' {}\n", signature.key, signature.subgraph);
    for (const auto* aliases : {&signature.inputs, &signature.outputs}) {
      for (const auto& [name, tensor] : *aliases) text += Format("'{}' {}\n", name, tensor);
    }
  }
  for (const auto& [name, bytes] : graph.metadata) text += Format("'{}' {}\n", name, Hash(bytes));
  return text;
}

}  // namespace circlet::test
