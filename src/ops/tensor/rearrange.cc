#include "ops/tensor/rearrange.h"

#include "base/checked.h"
#include "ops/tensor/moved.h"

namespace circlet {
namespace {

std::array<bool, kMaxRank> ReversedAxes(const BoundNode& node) {
  const Shape& input = node.Input(0).shape;
  std::array<bool, kMaxRank> reversed{};
  for (const int64_t given : node.Ints(1)) {
    const int axis = input.Axis(given);
    Require(!reversed[axis], "axis {} is listed twice", axis);
    reversed[axis] = true;
  }
  return reversed;
}

const Operand& BlockedImage(const BoundNode& node, int32_t block_size) {
  node.RequireCounts(1, 1);
  MovedInput(node, 0);
  Require(block_size > 0, "block size {} is not positive", block_size);
  return node.InputOfRank(0, 4);
}

// Views the input as [rows, a, b, run], and exchanges the two axes in the middle.
StridedCopy Exchange(int64_t rows, int64_t a, int64_t b, int64_t run) {
  StridedCopy copy;
  copy.NestDense(rows, a * b * run);
  copy.NestDense(b, run);
  copy.NestDense(a, b * run);
  copy.NestDense(run, 1);
  return copy;
}

}  // namespace

std::vector<int> Transpose::Permutation(const BoundNode& node) const {
  const Shape& input = node.Input(0).shape;
  const std::vector<int64_t> given = IntsOfCount(node, 1, input.rank(), "permutation");
  std::array<bool, kMaxRank> seen{};
  std::vector<int> axes;
  for (const int64_t entry : given) {
    const int axis = axes.emplace_back(input.Axis(entry));
    Require(!seen[axis], "{} is not a permutation", given);
    seen[axis] = true;
  }
  return axes;
}

StridedCopy Transpose::Copy(const BoundNode& node) const {
  const Shape& input = node.Input(0).shape;
  StridedCopy copy;
  for (const int axis : Permutation(node)) copy.NestDense(input[axis], input.Strides()[axis]);
  return copy;
}

Shapes Transpose::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Shape& input = MovedInput(node, 0).shape;
  std::vector<int64_t> dims;
  for (const int axis : Permutation(node)) dims.push_back(input[axis]);
  return Shape(dims);
}

StridedCopy Tile::Copy(const BoundNode& node) const {
  const Shape& input = node.Input(0).shape;
  const Shape output = OutputShape(node);
  StridedCopy copy;
  for (int axis = 0; axis < input.rank(); ++axis) {
    copy.NestDense(input[axis] == 0 ? 0 : output[axis] / input[axis], 0);
    copy.NestDense(input[axis], input.Strides()[axis]);
  }
  return copy;
}

Shape Tile::OutputShape(const BoundNode& node) const {
  const Shape& input = node.Input(0).shape;
  std::vector<int64_t> dims = IntsOfCount(node, 1, input.rank(), "repeats");
  for (int axis = 0; axis < input.rank(); ++axis) {
    Require(dims[axis] >= 0, "cannot repeat axis {} {} times", axis, dims[axis]);
    dims[axis] = CheckedProduct({dims[axis], input[axis]});
  }
  return dims;
}

Shapes Tile::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  MovedInput(node, 0, kPlainOrString);
  return SizedOutput(node, OutputShape(node));
}

StridedCopy BroadcastTo::Copy(const BoundNode& node) const {
  const Shape& output = node.Output().shape;
  const Shape input = node.Input(0).shape.PaddedTo(output.rank());
  StridedCopy copy;
  for (int axis = 0; axis < output.rank(); ++axis) {
    copy.NestDense(output[axis], input[axis] == 1 ? 0 : input.Strides()[axis]);
  }
  return copy;
}

Shapes BroadcastTo::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Shape& input = MovedInput(node, 0).shape;
  const Shape output = ShapeInput(node, 1);
  Require(Broadcast(input, output) == output, "cannot broadcast {} to {}", input, output);
  return output;
}

StridedCopy ReverseV2::Copy(const BoundNode& node) const {
  const Shape& input = node.Input(0).shape;
  const auto reversed = ReversedAxes(node);
  Region region{input};
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!reversed[axis]) continue;
    region.begin[axis] = input[axis] - 1;
    region.step[axis] = -1;
  }
  return Extraction(input, region);
}

Shapes ReverseV2::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Shape& input = MovedInput(node, 0).shape;
  Require(node.Input(1).elements() <= input.rank(), "lists {} axes of {}", node.Input(1).elements(),
          input);
  ReversedAxes(node);
  return input;
}

void SpaceToDepth::Fields(FieldList& field) { field("block_size", block_size); }

StridedCopy SpaceToDepth::Copy(const BoundNode& node) const {
  const auto [n, h, w, c] = node.Input(0).Dims<4>();
  return Exchange(n * h / block_size, block_size, w / block_size, block_size * c);
}

Shapes SpaceToDepth::Infer(const BoundNode& node) const {
  const Operand& input = BlockedImage(node, block_size);
  const auto [n, h, w, c] = input.Dims<4>();
  Require(h % block_size == 0 && w % block_size == 0, "input {} does not divide into blocks of {}",
          input, block_size);
  return Shape{n, h / block_size, w / block_size, CheckedProduct({c, block_size, block_size})};
}

void DepthToSpace::Fields(FieldList& field) { field("block_size", block_size); }

StridedCopy DepthToSpace::Copy(const BoundNode& node) const {
  const auto [n, h, w, c] = node.Input(0).Dims<4>();
  return Exchange(n * h, w, block_size, c / block_size);
}

Shapes DepthToSpace::Infer(const BoundNode& node) const {
  const Operand& input = BlockedImage(node, block_size);
  const auto [n, h, w, c] = input.Dims<4>();
  const int64_t area = int64_t{block_size} * block_size;
  Require(c % area == 0, "the channels of {} do not divide into blocks of {} x {}", input,
          block_size, block_size);
  return Shape{n, h * block_size, w * block_size, c / area};
}

}  // namespace circlet
