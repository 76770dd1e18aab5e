#pragma once

// Operators that make a tensor from a few values.

#include "graph/bound_node.h"

namespace circlet {

// Inputs: shape, one value.
struct Fill {
  static constexpr std::string_view kName = "FILL";
  static constexpr OpTraits kTraits = {.typed_input = 1};

  Shapes Infer(const BoundNode& node) const;
};

struct ZerosLike {
  static constexpr std::string_view kName = "ZEROS_LIKE";

  Shapes Infer(const BoundNode& node) const;
};

// Inputs: start, limit, delta.
struct RangeOp {
  static constexpr std::string_view kName = "RANGE";
  static constexpr TypeSet kTypes = {DataType::kFloat32, kIndexTypes};

  Shapes Infer(const BoundNode& node) const;
};

// Inputs: indices, depth, the value where the new axis equals the index, the value elsewhere.
struct OneHot {
  static constexpr std::string_view kName = "ONE_HOT";
  static constexpr OpTraits kTraits = {.typed_input = 2};
  int32_t axis = 0;

  void Fields(FieldList& field);
  int Axis(const BoundNode& node) const { return node.Input(0).shape.Inserting(0, 1).Axis(axis); }
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
