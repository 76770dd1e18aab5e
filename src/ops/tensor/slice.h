#pragma once

#include "graph/bound_node.h"
#include "ops/tensor/strided_copy.h"

namespace circlet {

// Inputs: data, begin, size. A size of -1 reaches the end of its axis.
struct Slice {
  static constexpr std::string_view kName = "SLICE";

  // Then the kernel reads and checks `begin` as it runs, and Resolve and Copy take it as zeros.
  bool BeginsAtRunTime(const BoundNode& node) const;
  Region Resolve(const BoundNode& node) const;
  StridedCopy Copy(const BoundNode& node) const;
  Shape OutputShape(const BoundNode& node) const { return Resolve(node).size; }
  Shapes Infer(const BoundNode& node) const;
};

// NumPy's slicing. Inputs: data, begin, end, strides. Bit i of a mask speaks of their entry i.
struct StridedSlice {
  static constexpr std::string_view kName = "STRIDED_SLICE";
  int32_t begin_mask = 0;
  int32_t end_mask = 0;
  int32_t ellipsis_mask = 0;
  int32_t new_axis_mask = 0;
  int32_t shrink_axis_mask = 0;
  bool offset = false;  // `end` counts from `begin`.

  void Fields(FieldList& field);
  // Over the input's axes: a shrunk axis has size 1, and new axes do not appear.
  Region Resolve(const BoundNode& node) const;
  StridedCopy Copy(const BoundNode& node) const;
  Shape OutputShape(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Inputs: data, update, start. The start is clamped so that the update fits.
struct DynamicUpdateSlice {
  static constexpr std::string_view kName = "DYNAMIC_UPDATE_SLICE";

  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
