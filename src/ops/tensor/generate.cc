#include "ops/tensor/generate.h"

#include <cmath>

#include "ops/tensor/moved.h"

namespace circlet {
namespace {

template <typename T>
void RequireApproach(T start, T limit, T delta) {
  Require((delta > 0 && start <= limit) || (delta < 0 && start >= limit),
          "steps of {} do not lead from {} to {}", delta, start, limit);
}

double FloatSteps(float start, float limit, float delta) {
  RequireApproach(start, limit, delta);
  return std::ceil(std::abs((limit - start) / delta));
}

// Unsigned, since the distance may not fit an int64.
double IntegerSteps(int64_t start, int64_t limit, int64_t delta) {
  RequireApproach(start, limit, delta);
  const auto upward = [delta](uint64_t value) { return delta > 0 ? value : -value; };
  const uint64_t distance = upward(static_cast<uint64_t>(limit) - static_cast<uint64_t>(start));
  const uint64_t steps = distance == 0 ? 0 : (distance - 1) / upward(delta) + 1;
  return static_cast<double>(steps);
}

}  // namespace

Shapes Fill::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  MovedInput(node, 1, kPlainOrString);
  RequireFillValue(node, 1);
  return SizedOutput(node, ShapeInput(node, 0));
}

Shapes ZerosLike::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  RequireZeroPoint(node);
  return MovedInput(node, 0).shape;
}

Shapes RangeOp::Infer(const BoundNode& node) const {
  node.RequireCounts(3, 3);
  const DataType type = MovedInput(node, 0, kTypes).dtype;
  for (int i = 0; i < 3; ++i) RequireFillValue(node, i);
  const auto real = [&](int index) { return node.Known(index).Values<float>()[0]; };
  const double steps = type == DataType::kFloat32
                           ? FloatSteps(real(0), real(1), real(2))
                           : IntegerSteps(node.Int(0), node.Int(1), node.Int(2));
  RequireSupported(steps <= kMaxElements, "{} values are over the limit of {} in a tensor", steps,
                   kMaxElements);
  return Shape{static_cast<int64_t>(steps)};
}

void OneHot::Fields(FieldList& field) { field("axis", axis); }

Shapes OneHot::Infer(const BoundNode& node) const {
  node.RequireCounts(4, 4);
  MovedInput(node, 2);
  RequireFillValue(node, 2);
  RequireFillValue(node, 3);
  return node.Input(0, kIntegerTypes).shape.Inserting(Axis(node), node.Int(1));
}

}  // namespace circlet
