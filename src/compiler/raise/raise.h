#pragma once

#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/function.h"
#include "graph/bound_node.h"

namespace circlet {

// A back end's nodes, with one node in place of each pattern that it accepts as a whole.
class RaisedNodes {
 public:
  using Acceptor = FunctionRef<bool(const BoundNode&)>;

  // `operands` is what `nodes` are bound to.
  RaisedNodes(std::span<const BoundNode> nodes, const Operand* operands, Acceptor accepts);

  std::span<const BoundNode> nodes() const { return nodes_; }
  // The graph's own nodes that these stand for.
  std::vector<const Node*> Originals(std::span<const Node* const> nodes) const;

 private:
  std::vector<BoundNode> nodes_;
  std::deque<Node> raised_;
  std::unordered_map<const Node*, std::vector<const Node*>> originals_;
};

}  // namespace circlet
