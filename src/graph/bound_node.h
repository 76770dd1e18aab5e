#pragma once

// A node together with its operands' actual shapes: what Infer checks and what back ends plan.
// BoundNode and Operand last only while planning, so a step copies what it needs from them.
// Attributes and constant data outlive the step.

#include <cstdint>
#include <span>
#include <vector>

#include "base/error.h"
#include "graph/graph.h"

namespace circlet {

struct Operand : TensorType {
  TensorId id = kAbsent;
  // Its values, if planning knows them: a constant, or arithmetic on shapes. Otherwise null.
  std::span<const std::byte> data;
  bool is_variable = false;
  // How many inputs of nodes read it, plus one if it is an output or kept.
  int readers = 0;

  bool constant() const { return data.data() != nullptr; }

  // A constant's values. T must match the type.
  template <typename T>
  std::span<const T> Values() const {
    return {reinterpret_cast<const T*>(data.data()), data.size() / sizeof(T)};
  }
};

// Thrown by BoundNode::Known. When Infer throws it, the planner waits for the value and asks again.
class ValueNeeded : public Error {
 public:
  ValueNeeded(int input, TensorId tensor);
  TensorId tensor() const { return tensor_; }

 private:
  TensorId tensor_;
};

class BoundNode {
 public:
  static constexpr int kUnlimited = INT32_MAX;

  // `operands` is indexed by TensorId.
  BoundNode(const Graph& graph, int subgraph, const Node& node, const Operand* operands)
      : graph_(&graph), node_(&node), operands_(operands), subgraph_(subgraph) {}

  const Graph& graph() const { return *graph_; }
  int subgraph() const { return subgraph_; }
  const Node& node() const { return *node_; }
  const Op& op() const { return node_->op; }
  template <typename T>
  bool Is() const {
    return op().Is<T>();
  }
  template <typename T>
  const T* As() const {
    return op().As<T>();
  }

  int input_count() const { return static_cast<int>(node_->inputs.size()); }
  int output_count() const { return static_cast<int>(node_->outputs.size()); }
  int intermediate_count() const { return static_cast<int>(node_->intermediates.size()); }
  void RequireCounts(int least_inputs, int most_inputs, int outputs = 1) const;

  // These throw if the operand is missing, or not of the given types or rank.
  const Operand& Input(int index) const;
  const Operand& Input(int index, TypeSet types) const;
  const Operand& Input(int index, TypeSet types, int rank) const;
  const Operand& InputOfRank(int index, int rank) const;
  // Null if it is absent or left off the end.
  const Operand* OptionalInput(int index) const;
  // Type and quantization are the model's. So is the shape during Infer, and afterwards Infer's.
  const Operand& Output(int index = 0) const;
  const Operand& Output(int index, TypeSet types) const;
  const Operand& Intermediate(int index) const;
  // As the model declares an operand: its name and shape signature.
  const Tensor& Declaration(const Operand& operand) const;

  // An input whose values are needed for planning. If they are computed, the node is planned as it
  // runs, once for each value, so ask only where a shape depends on them. A kernel may ask for
  // what Infer asked for; for other inputs it looks at constant() first.
  const Operand& Known(int index) const;
  // The values of a Known input of any integer type.
  std::vector<int64_t> Ints(int index) const;
  int64_t Int(int index) const;  // Of exactly one element.

 private:
  const Graph* graph_;
  const Node* node_;
  const Operand* operands_;
  int subgraph_;
};

// Element `index` of a tensor of any integer type.
int64_t IntegerAt(const void* data, DataType type, int64_t index);

// The type that stands for a node's in kernel tables: see OpTraits::typed_input.
DataType MainType(const Subgraph& subgraph, const Node& node);

}  // namespace circlet
