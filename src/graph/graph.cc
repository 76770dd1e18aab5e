#include "graph/graph.h"

#include <algorithm>

#include "base/format.h"

namespace circlet {

bool Tensor::has_dynamic_shape() const {
  return std::any_of(shape_signature.begin(), shape_signature.end(),
                     [](int64_t dim) { return dim < 0; });
}

std::string ToString(const Node& node) {
  return node.name.empty() ? Format("node {} ({})", node.index, node.op_name())
                           : Format("node {} '{}' ({})", node.index, node.name, node.op_name());
}

TensorId Subgraph::AddTensor(Tensor tensor) {
  tensors.push_back(std::move(tensor));
  return static_cast<TensorId>(tensors.size() - 1);
}

Node& Subgraph::AddNode(Op op, std::vector<TensorId> inputs, std::vector<TensorId> outputs) {
  Node node{std::move(op), std::move(inputs), std::move(outputs)};
  node.index = static_cast<int>(nodes.size());
  node.custom = node.op.traits().custom;
  if (!node.outputs.empty() && static_cast<size_t>(node.outputs[0]) < tensors.size()) {
    node.name = tensors[node.outputs[0]].name;
  }
  return nodes.emplace_back(std::move(node));
}

std::span<const std::byte> Graph::Keep(AlignedBytes bytes) {
  const auto kept = std::make_shared<const AlignedBytes>(std::move(bytes));
  storage.push_back(kept);
  return kept->span();
}

}  // namespace circlet
