#pragma once

// The nodes that only move elements about: transposes and reshapes.

#include <vector>

#include "graph/graph.h"

namespace circlet {

// For each axis of a result, the axis of the source.
using AxisOrder = std::vector<int64_t>;

AxisOrder Inverse(const AxisOrder& order);
template <typename T>
std::vector<T> Permuted(const std::vector<T>& values, const AxisOrder& order) {
  std::vector<T> permuted;
  permuted.reserve(order.size());
  for (const int64_t axis : order) permuted.push_back(values[axis]);
  return permuted;
}
Tensor Permuted(Tensor tensor, const AxisOrder& order);

// The same order over only those axes of `source` whose size is not 1. If that is sorted, no
// element changes its place.
AxisOrder WithoutUnitAxes(const AxisOrder& order, const Shape& source);
// The other way: the axes of size 1 stay where `shape` has them, and the others trade places.
AxisOrder WithUnitAxes(const AxisOrder& order, const Shape& shape);

// The node's order if it is a TRANSPOSE by a constant that keeps the values. Otherwise empty.
AxisOrder OrderOfTranspose(const Subgraph& subgraph, const Node& node);
// Whether it is a RESHAPE that keeps the values, to a shape that the model's inputs cannot change.
bool IsFixedReshape(const Subgraph& subgraph, const Node& node);
// Whether it is one that only adds or drops axes of size 1.
bool IsUnitReshape(const Subgraph& subgraph, const Node& node);

}  // namespace circlet
