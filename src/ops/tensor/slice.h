#pragma once

#include "graph/bound_node.h"
#include "ops/tensor/strided_copy.h"

namespace circlet {

// Where a slice's size does not depend on its computed `begin` input, that is read as the node runs
// instead of being planned for. BeginsAtRunTime says so; Resolve and Copy then throw ValueNeeded.
struct SlidingRegion {
  Region region;  // Beginning at 0 along the axes that slide.
  // For each axis, the entry of `begin` that it slides by, or -1.
  std::array<int, kMaxRank> entry = {-1, -1, -1, -1, -1, -1, -1, -1};
};

// Inputs: data, begin, size. A size of -1 reaches the end of its axis.
struct Slice {
  static constexpr std::string_view kName = "SLICE";

  bool BeginsAtRunTime(const BoundNode& node) const;
  SlidingRegion Sliding(const BoundNode& node) const;
  Region Resolve(const BoundNode& node) const;
  StridedCopy Copy(const BoundNode& node) const;
  Shape OutputShape(const BoundNode& node) const { return Sliding(node).region.size; }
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
  bool BeginsAtRunTime(const BoundNode& node) const;
  // Over the input's axes: a shrunk axis has size 1, and new axes do not appear.
  SlidingRegion Sliding(const BoundNode& node) const;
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
