#include "ops/math/reduction.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ops/math/binary.h"

namespace circlet {
namespace {

using MultiplierRule = Multiplier (*)(const TensorType&, const TensorType&, int64_t);

void CheckRescaling(const BoundNode& node, MultiplierRule rule, int64_t count, int highest_shift) {
  if (!IsQuantized(node)) return;
  const Operand& input = node.Input(0);
  const Operand& output = node.Output();
  RequirePerTensor(input, "input");
  RequirePerTensor(output, "output");
  RequireSupported(rule(input, output, count).shift <= highest_shift,
                   "the output's scale {} is too small for an input with scale {}", output.scale(),
                   input.scale());
}

// MAX and MIN pick a stored value, which must mean the same in the output.
void RequireSameScale(const BoundNode& node) {
  const Operand& input = node.Input(0);
  const Operand& output = node.Output();
  RequireSupported(!IsQuantized(node) || (!input.per_channel() && SameQuantization(input, output)),
                   "the input has scale {} and zero point {}, but the output {} and {}",
                   input.scale(), input.zero_point(), output.scale(), output.zero_point());
}

}  // namespace

Shape Reduction::ReducedShape(const BoundNode& node, TypeSet types) const {
  node.RequireCounts(2, 2);
  const Operand& input = node.Input(0, types);
  node.Input(1, kIndexTypes);
  node.Output(0, input.dtype);
  const std::array<bool, kMaxRank> reduced = ReducedAxes(node);
  std::vector<int64_t> dims;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!reduced[axis]) {
      dims.push_back(input.shape[axis]);
    } else if (keep_dims) {
      dims.push_back(1);
    }
  }
  return dims;
}

std::array<bool, kMaxRank> ReducedAxes(const BoundNode& node) {
  const Shape& shape = node.Input(0).shape;
  std::array<bool, kMaxRank> reduced{};
  if (shape.rank() == 0) return reduced;  // Models name axis 0 of a scalar.
  for (const int64_t axis : node.Ints(1)) reduced[shape.Axis(axis)] = true;
  return reduced;
}

int64_t ReducedCount(const BoundNode& node) {
  const Shape& shape = node.Input(0).shape;
  const std::array<bool, kMaxRank> reduced = ReducedAxes(node);
  int64_t count = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) count *= reduced[axis] ? shape[axis] : 1;
  return count;
}

Multiplier MeanMultiplier(const TensorType& input, const TensorType& output, int64_t count) {
  const Multiplier ratio = QuantizeMultiplier(double{input.scale()} / output.scale());
  if (count == 0) return ratio;
  const int log2_count = 63 - std::countl_zero(static_cast<uint64_t>(count));
  const int shift = std::min(log2_count, 31 + ratio.shift);
  return {static_cast<int32_t>((int64_t{ratio.mantissa} << shift) / count), ratio.shift - shift};
}

Multiplier ProductMultiplier(const TensorType& input, const TensorType& output, int64_t count) {
  const double factors = static_cast<double>(std::max<int64_t>(count, 1));
  return QuantizeMultiplier(input.scale() / std::pow(double{output.scale()}, 1 / factors));
}

Shapes Mean::Infer(const BoundNode& node) const {
  const Shape shape = ReducedShape(node, kTypes);
  CheckRescaling(node, MeanMultiplier, ReducedCount(node), 31);
  return shape;
}

Shapes Sum::Infer(const BoundNode& node) const {
  const Shape shape = ReducedShape(node, kTypes);
  CheckRescaling(node, MeanMultiplier, 1, 31);
  return shape;
}

Shapes ReduceProd::Infer(const BoundNode& node) const {
  const Shape shape = ReducedShape(node, kTypes);
  CheckRescaling(node, ProductMultiplier, ReducedCount(node), 14);  // RescaleWide's limit.
  return shape;
}

Shapes ReduceMax::Infer(const BoundNode& node) const {
  const Shape shape = ReducedShape(node, kTypes);
  RequireSameScale(node);
  return shape;
}

Shapes ReduceMin::Infer(const BoundNode& node) const {
  const Shape shape = ReducedShape(node, kTypes);
  RequireSameScale(node);
  return shape;
}

void CustomAll::Fields(FieldList& field) {
  Reduction::Fields(field);
  field.Ignore("Tidx");
}

Shapes ArgExtreme::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Operand& input = node.Input(0, kTypes);
  node.Output(0, kIndexTypes);
  const int axis = input.shape.Axis(node.Int(1));
  const Shape shape = input.shape.Without(axis);
  Require(input.shape[axis] > 0 || shape.elements() == 0, "axis {} of input {} is empty", axis,
          input);
  return shape;
}

void Cumsum::Fields(FieldList& field) {
  field("exclusive", exclusive);
  field("reverse", reverse);
}

Shapes Cumsum::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Operand& input = node.Input(0, kTypes);
  node.Output(0, input.dtype);
  input.shape.Axis(node.Int(1));
  return input.shape;
}

}  // namespace circlet
