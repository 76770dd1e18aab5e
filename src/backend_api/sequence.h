#pragma once

#include <span>
#include <vector>

#include "graph/bound_node.h"

namespace circlet {

// Consecutive nodes that were placed on one back end, in a runnable order. No path leaves the
// sequence and comes back, so the back end may reorder and fuse them as their data allows.
class Sequence {
 public:
  explicit Sequence(std::span<const BoundNode> nodes);

  std::span<const BoundNode> nodes() const { return nodes_; }
  size_t PositionOf(const BoundNode& node) const { return &node - nodes_.data(); }

  // Null if the tensor comes from outside the sequence.
  const BoundNode* Producer(const Operand& tensor) const;
  // The nodes of this sequence that read it, in order, once for each input that names it.
  std::span<const BoundNode* const> Consumers(const Operand& tensor) const;
  // Whether anything outside the sequence needs it. Such a tensor must be written.
  bool Escapes(const Operand& tensor) const;
  // The one reader of a tensor that does not escape, or null. Such a tensor may be fused away.
  const BoundNode* SoleConsumer(const Operand& tensor) const;

 private:
  // Nodes, sorted by a tensor that each is linked to.
  struct Links {
    std::vector<TensorId> tensors;
    std::vector<const BoundNode*> nodes;

    Links(std::span<const BoundNode> all, std::vector<TensorId> Node::*operands);
    std::span<const BoundNode* const> Find(TensorId tensor) const;
  };

  std::span<const BoundNode> nodes_;
  Links producers_;
  Links consumers_;
};

}  // namespace circlet
