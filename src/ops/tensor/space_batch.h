#pragma once

// SPACE_TO_BATCH_ND cuts the spatial axes, which follow the batch axis, into blocks. The elements
// at one place within their blocks form a piece, and the pieces are stacked along the batch axis.

#include "graph/bound_node.h"
#include "ops/tensor/strided_copy.h"

namespace circlet {

struct BlockPieces {
  Shape space;   // The tensor that is not cut up.
  Region first;  // Where the first piece lies in it. Padding and cropped elements lie outside.
  int64_t count = 1;

  // From a piece of the stacked tensor to its elements' places in `space`.
  StridedCopy Placement(int64_t piece) const;
};

// Inputs: data, block shape [m], paddings [m, 2]. It pads with the output's zero point.
struct SpaceToBatchNd {
  static constexpr std::string_view kName = "SPACE_TO_BATCH_ND";

  BlockPieces Pieces(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Inputs: data, block shape [m], crops [m, 2].
struct BatchToSpaceNd {
  static constexpr std::string_view kName = "BATCH_TO_SPACE_ND";

  BlockPieces Pieces(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
