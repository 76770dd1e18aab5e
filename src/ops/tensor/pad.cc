#include "ops/tensor/pad.h"

#include <algorithm>

#include "ops/tensor/moved.h"

namespace circlet {
namespace {

Shape Padded(const Shape& input, const PadAmounts& amounts) {
  std::vector<int64_t> dims = input.ToVector();
  for (int axis = 0; axis < input.rank(); ++axis) {
    dims[axis] += amounts.before[axis] + amounts.after[axis];
  }
  return dims;
}

void RequireAmounts(const std::vector<int64_t>& amounts, int64_t lowest, std::string_view role) {
  for (const int64_t amount : amounts) {
    Require(amount >= lowest && amount <= kMaxElements, "{} {} is out of range", role, amounts);
  }
}

Region DilatedRegion(const BoundNode& node) {
  Region region{node.Input(0).shape};
  const std::vector<int64_t> steps = IntsOfCount(node, 1, region.size.rank(), "dilation");
  RequireAmounts(steps, 1, "dilation");
  std::copy(steps.begin(), steps.end(), region.step.begin());
  return region;
}

}  // namespace

PadAmounts ResolvePadAmounts(const BoundNode& node) {
  const int64_t rank = node.Input(0).rank();
  const Shape expected{rank, 2};
  Require(node.Input(1).shape == expected, "the padding input is {}; expected shape {}",
          node.Input(1), expected);
  const std::vector<int64_t> given = node.Ints(1);
  RequireAmounts(given, 0, "padding");
  PadAmounts amounts;
  for (int64_t axis = 0; axis < rank; ++axis) {
    amounts.before[axis] = given[2 * axis];
    amounts.after[axis] = given[2 * axis + 1];
  }
  return amounts;
}

StridedCopy Pad::Copy(const BoundNode& node) const {
  return Insertion(node.Output().shape, {node.Input(0).shape, ResolvePadAmounts(node).before});
}

Shapes Pad::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 3);
  const Operand& input = MovedInput(node, 0);
  RequireZeroPoint(node);
  if (const Operand* value = node.OptionalInput(2)) {
    RequireFillValue(node, 2);
    RequireSupported(!kQuantizedTypes.Contains(input.dtype) || !value->quantized() ||
                         SameQuantization(*value, node.Output()),
                     "the value to pad with has another scale or zero point than the output");
  }
  return Padded(input.shape, ResolvePadAmounts(node));
}

void MirrorPad::Fields(FieldList& field) { field("mode", mode); }

Shapes MirrorPad::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Shape& input = MovedInput(node, 0).shape;
  const PadAmounts amounts = ResolvePadAmounts(node);
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int64_t most = std::max<int64_t>(input[axis] - (mode == Mode::kReflect), 0);
    const int64_t amount = std::max(amounts.before[axis], amounts.after[axis]);
    Require(amount <= most, "cannot mirror {} elements along axis {} of {}", amount, axis, input);
  }
  return Padded(input, amounts);
}

StridedCopy Dilate::Copy(const BoundNode& node) const {
  return Insertion(node.Output().shape, DilatedRegion(node));
}

Shapes Dilate::Infer(const BoundNode& node) const {
  node.RequireCounts(3, 3);
  std::vector<int64_t> dims = MovedInput(node, 0).shape.ToVector();
  RequireFillValue(node, 2);
  const Region region = DilatedRegion(node);
  for (size_t axis = 0; axis < dims.size(); ++axis)
    dims[axis] = Spread(dims[axis], region.step[axis]);
  return Shape(dims);
}

void StablehloPad::Fields(FieldList& field) {
  field("edge_padding_low", edge_padding_low);
  field("edge_padding_high", edge_padding_high);
  field("interior_padding", interior_padding);
}

StridedCopy StablehloPad::Copy(const BoundNode& node) const {
  Region region{node.Input(0).shape};
  for (int axis = 0; axis < region.size.rank(); ++axis) {
    region.begin[axis] = edge_padding_low[axis];
    region.step[axis] = interior_padding[axis] + 1;
  }
  return Insertion(node.Output().shape, region);
}

Shapes StablehloPad::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  std::vector<int64_t> dims = MovedInput(node, 0).shape.ToVector();
  RequireFillValue(node, 1);
  for (const auto* amounts : {&edge_padding_low, &edge_padding_high, &interior_padding}) {
    Require(amounts->size() == dims.size(), "padding {} does not match the rank of {}", *amounts,
            dims);
    RequireAmounts(*amounts, amounts == &interior_padding ? 0 : -kMaxElements, "padding");
  }
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    dims[axis] = edge_padding_low[axis] + Spread(dims[axis], interior_padding[axis] + 1) +
                 edge_padding_high[axis];
  }
  return Shape(dims);
}

}  // namespace circlet
