#include "compiler/raise/raise.h"

#include <algorithm>

#include "compiler/built_parts.h"
#include "compiler/raise/patterns.h"

namespace circlet {

RaisedNodes::RaisedNodes(std::span<const BoundNode> nodes, const Operand* operands,
                         Acceptor accepts)
    : nodes_(nodes.begin(), nodes.end()) {
  if constexpr (!kHasFastBackends) return;
  Sequence sequence(nodes_);
  for (const PatternFinder find : kPatternFinders) {
    std::vector<std::optional<BoundNode>> result(nodes_.begin(), nodes_.end());
    const auto replaced = [&](const BoundNode* node) {
      const std::optional<BoundNode>& now = result[sequence.PositionOf(*node)];
      return !now || &now->node() != &node->node();
    };
    const size_t raised_before = raised_.size();
    for (const BoundNode& start : nodes_) {
      const std::optional<Pattern> pattern =
          replaced(&start) ? std::nullopt : find(start, sequence);
      if (!pattern || std::ranges::any_of(pattern->nodes.nodes(), replaced)) continue;
      const BoundNode& last = *pattern->nodes.nodes().back();
      const Node& node = raised_.emplace_back(Node{.op = pattern->op,
                                                   .inputs = pattern->inputs,
                                                   .outputs = last.node().outputs,
                                                   .index = last.node().index,
                                                   .name = last.node().name});
      const BoundNode whole(last.graph(), last.subgraph(), node, operands);
      if (!accepts(whole)) {
        raised_.pop_back();
        continue;
      }
      std::vector<const Node*> parts;
      for (const BoundNode* part : pattern->nodes.nodes()) {
        parts.push_back(&part->node());
        result[sequence.PositionOf(*part)].reset();
      }
      originals_[&node] = Originals(parts);
      result[sequence.PositionOf(last)] = whole;
    }
    if (raised_.size() == raised_before) continue;
    nodes_.clear();
    for (const std::optional<BoundNode>& node : result) {
      if (node) nodes_.push_back(*node);
    }
    sequence = Sequence(nodes_);
  }
}

std::vector<const Node*> RaisedNodes::Originals(std::span<const Node* const> nodes) const {
  std::vector<const Node*> originals;
  for (const Node* node : nodes) {
    const auto found = originals_.find(node);
    if (found == originals_.end()) {
      originals.push_back(node);
    } else {
      originals.insert(originals.end(), found->second.begin(), found->second.end());
    }
  }
  return originals;
}

}  // namespace circlet
