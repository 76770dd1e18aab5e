#pragma once

// Operators that join pieces along an axis, or cut a whole into them. Each has Axis(), that axis
// of the whole. For each index of the axes before it, the whole holds a row of every piece in turn.

#include "graph/bound_node.h"
#include "ops/fused_activation.h"

namespace circlet {

struct Concatenation {
  static constexpr std::string_view kName = "CONCATENATION";
  int32_t axis = 0;
  Activation activation = Activation::kNone;  // Any other is refused.

  void Fields(FieldList& field);
  // Scalars join as if they were vectors of one.
  int Axis(const BoundNode& node) const { return node.Input(0).shape.PaddedTo(1).Axis(axis); }
  Shapes Infer(const BoundNode& node) const;
};

// Stacks its inputs along a new axis.
struct Pack {
  static constexpr std::string_view kName = "PACK";
  int32_t values_count = 0;
  int32_t axis = 0;

  void Fields(FieldList& field);
  int Axis(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Whether an input of CONCATENATION or PACK has another scale or zero point than the output, so
// that its values must be converted.
bool NeedsRescaling(const TensorType& piece, const TensorType& whole);
bool AnyNeedsRescaling(const BoundNode& node);

struct Unpack {
  static constexpr std::string_view kName = "UNPACK";
  static constexpr int kDataInput = 0;
  int32_t num = 0;
  int32_t axis = 0;

  void Fields(FieldList& field);
  int Axis(const BoundNode& node) const { return node.Input(0).shape.Axis(axis); }
  Shapes Infer(const BoundNode& node) const;
};

// Cuts into equal parts. Inputs: axis, data.
struct Split {
  static constexpr std::string_view kName = "SPLIT";
  static constexpr int kDataInput = 1;
  static constexpr OpTraits kTraits = {.typed_input = kDataInput};
  int32_t num_splits = 0;

  void Fields(FieldList& field);
  int Axis(const BoundNode& node) const { return node.Input(1).shape.Axis(node.Int(0)); }
  Shapes Infer(const BoundNode& node) const;
};

// Inputs: data, the parts' sizes (one may be -1), axis.
struct SplitV {
  static constexpr std::string_view kName = "SPLIT_V";
  static constexpr int kDataInput = 0;
  int32_t num_splits = 0;

  void Fields(FieldList& field);
  int Axis(const BoundNode& node) const { return node.Input(0).shape.Axis(node.Int(2)); }
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
