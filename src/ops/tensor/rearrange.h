#pragma once

// Operators that reorder or repeat the elements of input 0. Copy() is all that they do, and it
// fills the output in order.

#include <vector>

#include "graph/bound_node.h"
#include "ops/tensor/strided_copy.h"

namespace circlet {

// Inputs: data, permutation.
struct Transpose {
  static constexpr std::string_view kName = "TRANSPOSE";

  // For each axis of the output, the input's axis, not negative.
  std::vector<int> Permutation(const BoundNode& node) const;
  StridedCopy Copy(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Inputs: data, the number of repeats along each axis.
struct Tile {
  static constexpr std::string_view kName = "TILE";

  StridedCopy Copy(const BoundNode& node) const;
  Shape OutputShape(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Inputs: data, shape.
struct BroadcastTo {
  static constexpr std::string_view kName = "BROADCAST_TO";

  StridedCopy Copy(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// The same operator, as files stored it before it had a code.
struct CustomBroadcastTo : BroadcastTo {
  static constexpr std::string_view kName = "BroadcastTo";
  static constexpr OpTraits kTraits = {.custom = true};
};

// Inputs: data, the axes to reverse.
struct ReverseV2 {
  static constexpr std::string_view kName = "REVERSE_V2";

  StridedCopy Copy(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Moves each square of block_size x block_size pixels into the channel axis.
struct SpaceToDepth {
  static constexpr std::string_view kName = "SPACE_TO_DEPTH";
  int32_t block_size = 0;

  void Fields(FieldList& field);
  StridedCopy Copy(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// The inverse of SpaceToDepth.
struct DepthToSpace {
  static constexpr std::string_view kName = "DEPTH_TO_SPACE";
  int32_t block_size = 0;

  void Fields(FieldList& field);
  StridedCopy Copy(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
