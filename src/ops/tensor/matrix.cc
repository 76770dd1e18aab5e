#include "ops/tensor/matrix.h"

#include <algorithm>

#include "ops/tensor/moved.h"

namespace circlet {
namespace {

const Shape& InputShape(const BoundNode& node, int least_rank) {
  const Operand& input = MovedInput(node, 0);
  Require(input.rank() >= least_rank, "input 0 is {}; expected rank {} or more", input, least_rank);
  RequireZeroPoint(node);
  return input.shape;
}

}  // namespace

Shapes MatrixDiag::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  const Shape& input = InputShape(node, 1);
  return input.Inserting(input.rank(), input.back());
}

Shapes MatrixSetDiag::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Shape& input = InputShape(node, 2);
  const Shape rows = input.Without(input.rank() - 1);
  const Shape expected = rows.With(rows.rank() - 1, std::min(rows.back(), input.back()));
  const Operand& diagonals = MovedInput(node, 1);
  Require(diagonals.shape == expected, "the diagonals are {}; expected shape {}", diagonals,
          expected);
  return input;
}

Shapes MatrixBandPart::Infer(const BoundNode& node) const {
  node.RequireCounts(3, 3);
  for (const int index : {1, 2}) {
    const Operand& count = node.Input(index, kIndexTypes);
    Require(count.elements() == 1, "input {} is {}; expected one value", index, count);
  }
  return InputShape(node, 2);
}

}  // namespace circlet
