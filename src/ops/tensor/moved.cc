#include "ops/tensor/moved.h"

#include "ops/fixed_point.h"

namespace circlet {

const Operand& MovedInput(const BoundNode& node, int index, TypeSet types) {
  const Operand& input = node.Input(index, types);
  for (int i = 0; i < node.output_count(); ++i) node.Output(i, input.dtype);
  return input;
}

Shapes SizedOutput(const BoundNode& node, const Shape& shape) {
  return node.Output().dtype == DataType::kString ? Shapes::AtRunTime() : Shapes(shape);
}

std::vector<int64_t> IntsOfCount(const BoundNode& node, int index, int64_t count,
                                 std::string_view role) {
  const Operand& input = node.Input(index, kIntegerTypes);
  Require(input.elements() == count, "the {} input is {}; expected {} values", role, input, count);
  return node.Ints(index);
}

void RequireFillValue(const BoundNode& node, int index) {
  const Operand& value = node.Input(index, node.Output().dtype);
  Require(value.elements() == 1, "input {} is {}; expected one value", index, value);
}

void RequireZeroPoint(const BoundNode& node) {
  const Operand& output = node.Output();
  Require(RangeOf(output.dtype).Clamp(output.zero_point()) == output.zero_point(),
          "the output has zero point {}, which {} cannot hold", output.zero_point(), output.dtype);
}

Shape ShapeInput(const BoundNode& node, int index) {
  const Operand& input = node.Input(index, kIntegerTypes);
  Require(input.rank() <= 1, "input {} is {}; expected a vector of dimensions", index, input);
  RequireSupported(input.elements() <= kMaxRank, "rank {} is over the limit of {}",
                   input.elements(), kMaxRank);
  return node.Ints(index);
}

Shape Axes(const Shape& shape, int begin, int end) {
  return shape.dims().subspan(begin, end - begin);
}

Shape Joined(const Shape& front, const Shape& back) {
  Shape joined = front;
  for (const int64_t size : back.dims()) joined = joined.Inserting(joined.rank(), size);
  return joined;
}

}  // namespace circlet
