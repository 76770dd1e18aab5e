#include "ops/stablehlo/gather_scatter.h"

#include <algorithm>

#include "ops/stablehlo/body.h"
#include "ops/tensor/moved.h"

namespace circlet {
namespace {

using AxisList = std::vector<int64_t>;

std::array<bool, kMaxRank> Listed(const AxisList& axes, int64_t rank) {
  std::array<bool, kMaxRank> listed{};
  for (const int64_t axis : axes) {
    Require(axis >= 0 && axis < rank && !listed[axis], "{} are not distinct axes of rank {}", axes,
            rank);
    listed[axis] = true;
  }
  return listed;
}

// `window_axes` are the stack's, and `dropped_axes` those of the operand that a window lacks. Along
// the window's axes, the stack gets the sizes of `window`, which has the operand's rank.
WindowStack MakeStack(const BoundNode& node, const Shape& window, const AxisList& window_axes,
                      const AxisList& dropped_axes, const AxisList& start_axes,
                      int64_t vector_axis) {
  Shape indices = node.Input(1, kIntegerTypes).shape;
  Require(vector_axis >= 0 && vector_axis <= indices.rank(),
          "index_vector_dim {} is out of range for indices {}", vector_axis, indices);
  if (vector_axis == indices.rank()) indices = indices.Inserting(indices.rank(), 1);
  Require(indices.dims()[vector_axis] == std::ssize(start_axes),
          "indices {} do not hold a start along each of axes {}", indices, start_axes);
  Listed(start_axes, window.rank());
  const auto dropped = Listed(dropped_axes, window.rank());
  Require(std::ssize(window_axes) + std::ssize(dropped_axes) == window.rank() &&
              std::is_sorted(window_axes.begin(), window_axes.end()),
          "window axes {} and dropped axes {} do not make up rank {}, in order", window_axes,
          dropped_axes, window.rank());
  std::vector<int64_t> dims(window_axes.size() + indices.rank() - 1);
  const auto in_window = Listed(window_axes, Shape(dims).rank());

  WindowStack stack;
  stack.start_axes.assign(start_axes.begin(), start_axes.end());
  stack.coordinate_stride = indices.Strides()[vector_axis];
  for (int axis = 0, operand_axis = 0, index_axis = 0; axis < std::ssize(dims); ++axis) {
    if (in_window[axis]) {
      while (dropped[operand_axis]) ++operand_axis;
      dims[axis] = window[operand_axis];
      stack.operand_axis[axis] = operand_axis++;
    } else {
      if (index_axis == vector_axis) ++index_axis;
      dims[axis] = indices[index_axis];
      stack.operand_axis[axis] = -1;
      stack.index_stride[axis] = indices.Strides()[index_axis++];
    }
  }
  stack.shape = dims;
  return stack;
}

}  // namespace

void StablehloGather::Fields(FieldList& field) {
  field("offset_dims", offset_dims);
  field("collapsed_slice_dims", collapsed_slice_dims);
  field("start_index_map", start_index_map);
  field("index_vector_dim", index_vector_dim);
  field("slice_sizes", slice_sizes);
  field.Ignore("indices_are_sorted");
}

WindowStack StablehloGather::Stack(const BoundNode& node) const {
  const Shape& operand = node.Input(0).shape;
  const Shape window = slice_sizes;
  const auto collapsed = Listed(collapsed_slice_dims, operand.rank());
  bool fits = window.rank() == operand.rank();
  for (int axis = 0; fits && axis < operand.rank(); ++axis) {
    fits = window[axis] <= operand[axis] && (!collapsed[axis] || window[axis] == 1);
  }
  Require(fits, "slices of {} with axes {} collapsed do not fit {}", window, collapsed_slice_dims,
          operand);
  return MakeStack(node, window, offset_dims, collapsed_slice_dims, start_index_map,
                   index_vector_dim);
}

Shapes StablehloGather::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  MovedInput(node, 0);
  return Stack(node).shape;
}

void StablehloScatter::Fields(FieldList& field) {
  field("update_window_dims", update_window_dims);
  field("inserted_window_dims", inserted_window_dims);
  field("scatter_dims_to_operand_dims", scatter_dims_to_operand_dims);
  field("index_vector_dim", index_vector_dim);
  field("update_computation_subgraph_index", body_subgraph);
  field.Ignore("indices_are_sorted");
  field.Ignore("unique_indices");
}

WindowStack StablehloScatter::Stack(const BoundNode& node) const {
  // The updates give the window's size, so only the other axes are checked against this one.
  const Shape any_window = Shape().PaddedTo(node.Input(0).rank());
  WindowStack stack = MakeStack(node, any_window, update_window_dims, inserted_window_dims,
                                scatter_dims_to_operand_dims, index_vector_dim);
  const Shape& updates = node.InputOfRank(2, stack.shape.rank()).shape;
  for (int axis = 0; axis < updates.rank(); ++axis) {
    Require(stack.operand_axis[axis] >= 0 || updates[axis] == stack.shape[axis],
            "axis {} of updates {} does not match indices {}", axis, updates, node.Input(1).shape);
  }
  stack.shape = updates;
  return stack;
}

Shapes StablehloScatter::Infer(const BoundNode& node) const {
  node.RequireCounts(3, 3);
  MovedInput(node, 2, kCombinedTypes);
  CombinerOfBody(node, body_subgraph);
  Stack(node);
  return MovedInput(node, 0).shape;
}

}  // namespace circlet
