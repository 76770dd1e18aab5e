#include "ops/tensor/join.h"

#include <algorithm>

#include "ops/tensor/moved.h"

namespace circlet {
namespace {

const Operand& Piece(const BoundNode& node, int index) {
  const Operand& piece = node.Input(index, MovedInput(node, 0).dtype);
  if (NeedsRescaling(piece, node.Output())) {
    RequirePerTensor(piece, "input");
    RequirePerTensor(node.Output(), "output");
  }
  return piece;
}

void RequireParts(const BoundNode& node, int inputs, int32_t parts) {
  Require(parts > 0, "num_splits is {}; expected at least 1", parts);
  node.RequireCounts(inputs, inputs, parts);
}

}  // namespace

bool NeedsRescaling(const TensorType& piece, const TensorType& whole) {
  return kQuantizedTypes.Contains(piece.dtype) && piece.quantized() && whole.quantized() &&
         !SameQuantization(piece, whole);
}

bool AnyNeedsRescaling(const BoundNode& node) {
  for (int i = 0; i < node.input_count(); ++i) {
    if (NeedsRescaling(node.Input(i), node.Output())) return true;
  }
  return false;
}

void Concatenation::Fields(FieldList& field) {
  field("axis", axis);
  field("fused_activation_function", activation);
}

Shapes Concatenation::Infer(const BoundNode& node) const {
  node.RequireCounts(1, BoundNode::kUnlimited);
  RequireSupported(activation == Activation::kNone,
                   "option fused_activation_function is not implemented");
  const int along = Axis(node);
  const Shape first = node.Input(0).shape.PaddedTo(1);
  int64_t size = 0;
  for (int i = 0; i < node.input_count(); ++i) {
    const Shape piece = Piece(node, i).shape.PaddedTo(1);
    Require(piece.rank() == first.rank() && piece.Without(along) == first.Without(along),
            "input {} is {}, which cannot join {} along axis {}", i, piece, first, along);
    size += piece[along];
  }
  return first.With(along, size);
}

void Pack::Fields(FieldList& field) {
  field("values_count", values_count);
  field("axis", axis);
}

int Pack::Axis(const BoundNode& node) const {
  return node.Input(0).shape.Inserting(0, 1).Axis(axis);
}

Shapes Pack::Infer(const BoundNode& node) const {
  node.RequireCounts(values_count, values_count);
  const Shape& first = node.Input(0).shape;
  for (int i = 0; i < values_count; ++i) {
    const Shape& piece = Piece(node, i).shape;
    Require(piece == first, "input {} is {}, but input 0 is {}", i, piece, first);
  }
  return first.Inserting(Axis(node), values_count);
}

void Unpack::Fields(FieldList& field) {
  field("num", num);
  field("axis", axis);
}

Shapes Unpack::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1, num);
  const Shape& whole = MovedInput(node, kDataInput).shape;
  const int along = Axis(node);
  Require(whole[along] == num, "axis {} of {} does not unpack into {} outputs", along, whole, num);
  return std::vector<Shape>(num, whole.Without(along));
}

void Split::Fields(FieldList& field) { field("num_splits", num_splits); }

Shapes Split::Infer(const BoundNode& node) const {
  RequireParts(node, 2, num_splits);
  const Shape& whole = MovedInput(node, kDataInput).shape;
  const int along = Axis(node);
  Require(whole[along] % num_splits == 0, "axis {} of {} does not divide into {} equal parts",
          along, whole, num_splits);
  return std::vector<Shape>(num_splits, whole.With(along, whole[along] / num_splits));
}

void SplitV::Fields(FieldList& field) { field("num_splits", num_splits); }

Shapes SplitV::Infer(const BoundNode& node) const {
  RequireParts(node, 3, num_splits);
  const Shape& whole = MovedInput(node, kDataInput).shape;
  const std::vector<int64_t> sizes = IntsOfCount(node, 1, num_splits, "sizes");
  const int along = Axis(node);
  const auto open = std::count(sizes.begin(), sizes.end(), -1);
  const auto require_fit = [&](bool fits) {
    Require(fits, "sizes {} do not add up to axis {} of {}", sizes, along, whole);
  };
  int64_t rest = whole[along];
  for (const int64_t size : sizes) {
    require_fit(size >= -1 && size <= rest);
    rest -= std::max<int64_t>(size, 0);
  }
  require_fit(open == 1 || (open == 0 && rest == 0));
  std::vector<Shape> parts;
  parts.reserve(sizes.size());
  for (const int64_t size : sizes) parts.push_back(whole.With(along, size == -1 ? rest : size));
  return parts;
}

}  // namespace circlet
