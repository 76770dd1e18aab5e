#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernel.h"

namespace circlet::opencl {

// One digit of a flat index, and how far each of its steps moves in some tensor.
struct Axis {
  int64_t size;
  int64_t stride;
};
using Axes = std::vector<Axis>;  // Outermost first.

// The places in a tensor that a counter runs through.
struct Walk {
  // The most values, up to 8, that are always neighbours and start at a multiple of their number.
  int64_t Run() const;
  bool IsDense() const;

  const Tensor& tensor;
  int64_t start;
  Axes axes;
};
inline Walk Whole(const Tensor& tensor) { return {tensor, 0, {{tensor.elements, 1}}}; }

// An expression for the place in that tensor which the variable `index` stands for.
std::string Offset(Kernel& kernel, const std::string& index, const Axes& axes);

Axes DenseAxes(std::span<const int64_t> shape);
// From an index into `target` to one into a tensor of `shape` that is broadcast to it.
Axes BroadcastAxes(std::span<const int64_t> shape, std::span<const int64_t> target);

inline int64_t LastAxis(const Tensor& tensor) {
  return tensor.rank == 0 ? 1 : tensor.shape[tensor.rank - 1];
}
// How many neighbouring values a work item takes at once.
inline int LanesFor(int64_t run) { return run % 4 == 0 ? 4 : 1; }
inline int AxisOf(const Tensor& tensor, int64_t axis) {
  return static_cast<int>(axis < 0 ? axis + tensor.rank : axis);
}
// The product of the dimensions in [begin, end).
int64_t Product(const Tensor& tensor, int begin, int end);

// The values of an int32 or int64 constant. Throws if it is none.
std::vector<int64_t> ConstantInts(const Tensor& tensor);

}  // namespace circlet::opencl
