#pragma once

#include <vector>

#include "backend_api/sequence.h"

namespace circlet {

// Nodes that a matcher is gathering, in the order of their sequence.
class NodeSet {
 public:
  explicit NodeSet(const Sequence& sequence) : sequence_(&sequence) {}

  const std::vector<const BoundNode*>& nodes() const { return nodes_; }
  size_t size() const { return nodes_.size(); }
  bool Contains(const BoundNode* node) const;
  void Insert(const BoundNode& node);

  // Whether only these nodes need `tensor`.
  bool Encloses(const Operand& tensor) const;
  // Whether the last node's output is the only one that is needed elsewhere.
  bool HasOneResult() const;

 private:
  const Sequence* sequence_;
  std::vector<const BoundNode*> nodes_;
};

}  // namespace circlet
