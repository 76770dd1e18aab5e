#include "ops/tensor/segment.h"

#include "base/checked.h"
#include "ops/tensor/moved.h"

namespace circlet {
namespace {

Shape RowShape(const BoundNode& node) {
  const Shape& data = MovedInput(node, 0, kSegmentTypes).shape;
  const Shape& ids = node.Input(1, kIndexTypes).shape;
  Require(ids.rank() <= data.rank() && ids == Axes(data, 0, ids.rank()),
          "segment ids {} do not match the leading axes of {}", ids, data);
  return Axes(data, ids.rank(), data.rank());
}

}  // namespace

Shapes SegmentSum::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Shape row = RowShape(node);
  const Operand& ids = node.InputOfRank(1, 1);
  if (!ids.constant()) return Shapes::AtRunTime();
  return row.Inserting(0, ids.elements() == 0 ? 0 : CheckedSum(node.Ints(1).back(), 1));
}

Shapes UnsortedSegment::Infer(const BoundNode& node) const {
  node.RequireCounts(3, 3);
  return RowShape(node).Inserting(0, node.Int(2));
}

}  // namespace circlet
