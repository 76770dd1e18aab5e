#pragma once

// Arithmetic notation for adding nodes: `g * y * (1 - y)` adds three. All shapes are static.

#include <cstdint>
#include <vector>

#include "graph/bound_node.h"
#include "graph/builder.h"
#include "ops/fused_activation.h"

namespace circlet::train {

// A tensor of the subgraph that is being built, or none.
struct Var {
  SubgraphBuilder* builder = nullptr;
  TensorId id = kAbsent;

  explicit operator bool() const { return id != kAbsent; }
  Shape shape() const { return builder->Dims(id); }
  int rank() const { return shape().rank(); }
  DataType dtype() const { return builder->tensor(id).type.dtype; }

  // Constants of the same subgraph.
  Var Ints(const std::vector<int64_t>& values) const { return {builder, builder->Ints(values)}; }
  Var Ints(const Shape& values) const { return Ints(values.ToVector()); }
  Var Int(int64_t value) const { return {builder, builder->Int(value)}; }
  Var Float(float value) const { return {builder, builder->Float(value)}; }
  Var Floats(const std::vector<float>& values, const Shape& shape) const {
    return {builder, builder->Floats(values, shape)};
  }
  Var Zeros(const Shape& shape) const;
};

using Vars = std::vector<Var>;

Var Apply(const Op& op, const Vars& inputs, DataType output = DataType::kFloat32);
Vars ApplyMany(const Op& op, const Vars& inputs, int64_t outputs);  // All float32.

// An operand of arithmetic: a Var or a number.
struct Term {
  Term(Var value) : var(value) {}
  Term(double value) : number(static_cast<float>(value)) {}
  Var var = {};
  float number = 0;
};

Var operator+(Term a, Term b);
Var operator-(Term a, Term b);
Var operator*(Term a, Term b);
Var operator/(Term a, Term b);
Var operator-(Var x);
Var operator<(Term a, Term b);
Var operator>(Term a, Term b);
Var IsEqual(Term a, Term b);
Var Choose(Var condition, Term then, Term otherwise);
// `sum + x`, where either may be none.
Var Plus(Var sum, Var x);

Var Activated(Var x, Activation activation);
Var Reshaped(Var x, const Shape& shape);
Var AsRows(Var x);  // As a matrix that keeps the last axis.
Var Permuted(Var x, const std::vector<int64_t>& order);
Var Expanded(Var x, const Shape& shape);  // By broadcasting.
// The reduced axes stay, with size 1.
Var SumOver(Var x, const std::vector<int64_t>& axes);
Var MeanOver(Var x, const std::vector<int64_t>& axes);
Var Sliced(Var x, int axis, int64_t begin, int64_t size);
Var Joined(const Vars& pieces, int axis);
// Along one axis, puts `stride - 1` zeros between the elements and the first at `first`, in `size`
// positions. What falls outside is dropped.
Var Spread(Var x, int axis, int64_t first, int64_t stride, int64_t size);

// A node together with its operands as they are declared, for the operators' own methods. It stays
// valid as the subgraph grows.
class NodeView {
 public:
  NodeView(SubgraphBuilder& builder, const Node& node);
  NodeView(const NodeView&) = delete;
  NodeView& operator=(const NodeView&) = delete;

  const Node& node() const { return node_; }
  const BoundNode& bound() const { return binding_.bound(); }
  template <typename T>
  const T& op() const {
    return *node_.op.As<T>();
  }

  int input_count() const { return static_cast<int>(node_.inputs.size()); }
  Var x(int input = 0) const;  // None if it is absent.
  Var y(int output = 0) const { return {builder_, node_.outputs[output]}; }
  Var Of(const Operand* operand) const { return {builder_, operand ? operand->id : kAbsent}; }

 private:
  SubgraphBuilder* builder_;
  Node node_;
  Binding binding_;
};

}  // namespace circlet::train
