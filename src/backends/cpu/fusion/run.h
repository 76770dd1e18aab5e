// The nodes that the matcher has taken so far. Each layer is computed in place of its first node,
// and the whole run in place of its own first node, so no other unclaimed node lies between them.
#pragma once

#include <optional>
#include <unordered_set>

#include "backends/cpu/layers/layer.h"
#include "backends/cpu/planning/planner.h"
#include "ops/tensor/pad.h"

namespace circlet::cpu {

class Run {
 public:
  Run(const Planner& planner, const BoundNode& first) : planner_(planner), at_(&first) {}

  const Planner& planner() const { return planner_; }
  const BoundNode& at() const { return *at_; }  // Where the next layer begins.
  const std::unordered_set<const BoundNode*>& nodes() const { return nodes_; }

  void MoveTo(const BoundNode& node) { at_ = &node; }
  void Add(NodeList nodes) { nodes_.insert(nodes.begin(), nodes.end()); }

  bool Taken(const BoundNode& node) const { return nodes_.contains(&node); }
  bool MadeInRun(const Operand& tensor) const {
    return nodes_.contains(planner_.sequence().Producer(tensor));
  }
  // Whether the next layer may read `tensor`, which is optional.
  bool Ready(const Operand* tensor) const {
    return !tensor || planner_.Ready(*tensor, *at_) || MadeInRun(*tensor);
  }
  // The one reader of `tensor`, if that is free and keeps its type. Otherwise null.
  const BoundNode* Next(const Operand& tensor) const;

 private:
  const Planner& planner_;
  const BoundNode* at_;
  std::unordered_set<const BoundNode*> nodes_;
};

// Whether the node has one output, of the type of its first input.
bool KeepsType(const BoundNode& node);

const Operand& OtherInput(const BoundNode& binary, const Operand& one);
bool IsPerChannel(const Operand& operand, Index channels);
// Whether `operand` has a value for each channel of `layer`, and perhaps for each of its images.
bool IsScaleOf(const Layer& layer, const Operand& operand);

// For a PAD that adds only rows, columns and last channels to an image.
std::optional<PadAmounts> ImagePadding(const BoundNode& node);
// Whether it fills them with the real number 0.
bool PadsWithZeros(const BoundNode& pad);

// A layer that so far leaves `image` as it is.
Layer MapOver(const BoundNode& node, const Operand& image);
// Makes `node` the end of the layer. Returns true.
bool Take(Layer& layer, const BoundNode& node);

}  // namespace circlet::cpu
