#include "backend_api/sequence.h"

#include <algorithm>

namespace circlet {

Sequence::Links::Links(std::span<const BoundNode> all, std::vector<TensorId> Node::*operands) {
  std::vector<std::pair<TensorId, const BoundNode*>> links;
  for (const BoundNode& node : all) {
    for (const TensorId tensor : node.node().*operands) links.emplace_back(tensor, &node);
  }
  std::sort(links.begin(), links.end());
  for (const auto& [tensor, node] : links) {
    tensors.push_back(tensor);
    nodes.push_back(node);
  }
}

std::span<const BoundNode* const> Sequence::Links::Find(TensorId tensor) const {
  const auto [begin, end] = std::equal_range(tensors.begin(), tensors.end(), tensor);
  return std::span(nodes).subspan(begin - tensors.begin(), end - begin);
}

Sequence::Sequence(std::span<const BoundNode> nodes)
    : nodes_(nodes), producers_(nodes, &Node::outputs), consumers_(nodes, &Node::inputs) {}

const BoundNode* Sequence::Producer(const Operand& tensor) const {
  const auto producers = producers_.Find(tensor.id);
  return producers.empty() ? nullptr : producers[0];
}

std::span<const BoundNode* const> Sequence::Consumers(const Operand& tensor) const {
  return consumers_.Find(tensor.id);
}

bool Sequence::Escapes(const Operand& tensor) const {
  return tensor.readers > std::ssize(Consumers(tensor));
}

const BoundNode* Sequence::SoleConsumer(const Operand& tensor) const {
  const auto consumers = Consumers(tensor);
  return tensor.readers == 1 && consumers.size() == 1 ? consumers[0] : nullptr;
}

}  // namespace circlet
