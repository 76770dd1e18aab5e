#pragma once

// Reverse-mode differentiation of a flat subgraph: the nodes that compute the gradients are added
// to it. Only nodes between a parameter and a loss get any, so frozen layers before those are free.

#include <map>
#include <string_view>
#include <vector>

#include "train/var.h"

namespace circlet::train {

class Tape {
 public:
  // Of the nodes that the subgraph has now.
  Tape(SubgraphBuilder& builder, const std::vector<TensorId>& parameters);

  // Whether the tensor depends on a parameter.
  bool Varies(Var x) const { return x && x.id < std::ssize(varies_) && varies_[x.id]; }
  // Adds to the tensor's gradient, summing over the axes that it was broadcast along.
  void Add(Var x, Var gradient);
  // None if nothing was added.
  Var GradientOf(Var x) const { return {&builder_, gradients_[x.id]}; }
  // Decodes quantized weights again, so that their floats need not be kept from the forward pass.
  Var Redecoded(Var weights) const;

  // Passes the gradients added so far back to the parameters.
  void Run();

 private:
  SubgraphBuilder& builder_;
  size_t node_count_;
  std::vector<int> producers_;
  std::vector<bool> varies_;
  std::vector<TensorId> gradients_;
};

// What a rule sees of one node.
class Backward : public NodeView {
 public:
  Backward(Tape& tape, SubgraphBuilder& builder, const Node& node);

  // The gradient of the first output, already passed back through any fused activation.
  Var g() const { return gradient_; }
  Var GradientOfOutput(int output) const;  // Zeros if the loss does not depend on it.
  bool Wants(int input) const { return tape_.Varies(x(input)); }
  Var Redecoded(int input) const { return tape_.Redecoded(x(input)); }

  // Calls `gradient` only if the input needs one.
  template <typename Make>
  void Give(int input, const Make& gradient) const {
    if (Wants(input)) tape_.Add(x(input), gradient());
  }

 private:
  Tape& tape_;
  Var gradient_;
};

// `g` where a clamp's output `y` is strictly within its range, and 0 elsewhere.
Var ThroughClamp(Var g, Var y, Range<float> range);

using Rule = void (*)(const Backward& n);
using Rules = std::map<std::string_view, Rule>;  // By operator.

void AddElementwiseRules(Rules& rules);
void AddLayerRules(Rules& rules);
void AddMovementRules(Rules& rules);
void AddReductionRules(Rules& rules);

}  // namespace circlet::train
