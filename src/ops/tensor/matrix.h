#pragma once

// Operators on the diagonals of the matrices that a tensor's last two axes form.

#include "graph/bound_node.h"

namespace circlet {

// Makes square matrices from their diagonals.
struct MatrixDiag {
  static constexpr std::string_view kName = "MATRIX_DIAG";

  Shapes Infer(const BoundNode& node) const;
};

// Inputs: matrices, their new diagonals.
struct MatrixSetDiag {
  static constexpr std::string_view kName = "MATRIX_SET_DIAG";

  Shapes Infer(const BoundNode& node) const;
};

// Inputs: matrices, how many diagonals to keep below the main one, and above it; all, if negative.
struct MatrixBandPart {
  static constexpr std::string_view kName = "MatrixBandPart";
  static constexpr OpTraits kTraits = {.custom = true};

  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
