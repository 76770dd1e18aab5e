#include "compiler/passes/layout/moves.h"

#include <algorithm>

#include "compiler/passes/rewriter.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"

namespace circlet {
namespace {

bool KeepsValues(const Subgraph& subgraph, const Node& node) {
  const TensorType& input = subgraph.tensors[node.inputs[0]].type;
  const TensorType& output = subgraph.tensors[node.outputs[0]].type;
  return kPlainTypes.Contains(input.dtype) && input.dtype == output.dtype && !input.per_channel() &&
         SameQuantization(input, output);
}

std::vector<int64_t> Squeezed(const Shape& shape) {
  std::vector<int64_t> dims = shape.ToVector();
  std::erase(dims, 1);
  return dims;
}

}  // namespace

AxisOrder Inverse(const AxisOrder& order) {
  AxisOrder inverse(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return inverse;
}

Tensor Permuted(Tensor tensor, const AxisOrder& order) {
  tensor.type.shape = Permuted(tensor.type.shape.ToVector(), order);
  if (tensor.shape_signature.size() == order.size())
    tensor.shape_signature = Permuted(tensor.shape_signature, order);
  return tensor;
}

AxisOrder WithoutUnitAxes(const AxisOrder& order, const Shape& source) {
  AxisOrder squeezed;
  for (const int64_t axis : order) {
    const auto before = source.dims().first(axis);
    if (source.dims()[axis] != 1)
      squeezed.push_back(axis - std::count(before.begin(), before.end(), 1));
  }
  return squeezed;
}

AxisOrder WithUnitAxes(const AxisOrder& order, const Shape& shape) {
  AxisOrder places, whole(shape.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    whole[axis] = axis;
    if (shape[axis] != 1) places.push_back(axis);
  }
  for (size_t i = 0; i < places.size(); ++i) whole[places[i]] = places[order[i]];
  return whole;
}

AxisOrder OrderOfTranspose(const Subgraph& subgraph, const Node& node) {
  if (!IsPlain<Transpose>(subgraph, node, 2) || !KeepsValues(subgraph, node)) return {};
  const Shape& input = subgraph.tensors[node.inputs[0]].type.shape;
  AxisOrder order = ConstantInts(subgraph, node.inputs[1]).value_or(AxisOrder());
  if (std::ssize(order) != input.rank()) return {};
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (std::count(order.begin(), order.end(), axis) != 1) return {};
  }
  const Shape& output = subgraph.tensors[node.outputs[0]].type.shape;
  return output.ToVector() == Permuted(input.ToVector(), order) ? order : AxisOrder();
}

bool IsFixedReshape(const Subgraph& subgraph, const Node& node) {
  if (!IsPlain<Reshape>(subgraph, node, 2) || !KeepsValues(subgraph, node)) return false;
  const Tensor& input = subgraph.tensors[node.inputs[0]];
  const Shape& output = subgraph.tensors[node.outputs[0]].type.shape;
  return subgraph.tensors[node.inputs[1]].type.rank() == 1 && output.elements() > 0 &&
         ConstantInts(subgraph, node.inputs[1]) == output.ToVector() &&
         !input.has_dynamic_shape() && input.type.elements() == output.elements();
}

bool IsUnitReshape(const Subgraph& subgraph, const Node& node) {
  return IsFixedReshape(subgraph, node) &&
         Squeezed(subgraph.tensors[node.inputs[0]].type.shape) ==
             Squeezed(subgraph.tensors[node.outputs[0]].type.shape);
}

}  // namespace circlet
