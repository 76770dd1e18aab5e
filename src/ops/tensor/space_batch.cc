#include "ops/tensor/space_batch.h"

#include "ops/tensor/moved.h"

namespace circlet {
namespace {

// What the two operators' inputs say, by axis of the data.
struct Blocking {
  BlockPieces pieces;                       // Without its two shapes.
  std::array<int64_t, kMaxRank> margins{};  // Padded or cropped, at both ends together.
};

Blocking ReadBlocking(const BoundNode& node) {
  node.RequireCounts(3, 3);
  const Operand& input = MovedInput(node, 0);
  const int64_t axes = node.Input(1, kIndexTypes, 1).elements();
  Require(axes < input.rank(), "input {} does not have {} spatial axes", input, axes);
  const Shape block = node.Ints(1);
  Require(block.elements() > 0, "block shape {} is empty", block);
  const std::vector<int64_t> margins = IntsOfCount(node, 2, 2 * axes, "padding or crops");
  for (const int64_t margin : margins) {
    Require(margin >= 0 && margin <= kMaxElements, "margins {} are out of range", margins);
  }
  Blocking blocking;
  blocking.pieces.count = block.elements();
  for (int64_t i = 0; i < axes; ++i) {
    blocking.pieces.first.step[i + 1] = block.dims()[i];
    blocking.pieces.first.begin[i + 1] = -margins[2 * i];
    blocking.margins[i + 1] = margins[2 * i] + margins[2 * i + 1];
  }
  return blocking;
}

}  // namespace

StridedCopy BlockPieces::Placement(int64_t piece) const {
  Region region = first;
  int64_t place = piece;
  for (int axis = space.rank() - 1; axis > 0; --axis) {
    region.begin[axis] += place % first.step[axis];
    place /= first.step[axis];
  }
  StridedCopy copy = Insertion(space, region);
  copy.source_offset += piece * first.size.elements();
  return copy;
}

BlockPieces SpaceToBatchNd::Pieces(const BoundNode& node) const {
  auto [pieces, margins] = ReadBlocking(node);
  pieces.space = node.Input(0).shape;
  std::vector<int64_t> dims = pieces.space.ToVector();
  for (size_t axis = 1; axis < dims.size(); ++axis) {
    const int64_t padded = dims[axis] + margins[axis];
    const int64_t block = pieces.first.step[axis];
    Require(padded % block == 0, "axis {} of {}, padded to {}, does not divide into blocks of {}",
            axis, pieces.space, padded, block);
    dims[axis] = padded / block;
  }
  pieces.first.size = dims;
  return pieces;
}

Shapes SpaceToBatchNd::Infer(const BoundNode& node) const {
  const BlockPieces pieces = Pieces(node);
  RequireZeroPoint(node);
  return pieces.first.size.With(0, pieces.space[0] * pieces.count);
}

BlockPieces BatchToSpaceNd::Pieces(const BoundNode& node) const {
  auto [pieces, margins] = ReadBlocking(node);
  const Shape& input = node.Input(0).shape;
  Require(input[0] % pieces.count == 0, "the batch of {} does not divide into {} pieces", input,
          pieces.count);
  pieces.first.size = input.With(0, input[0] / pieces.count);
  std::vector<int64_t> dims = pieces.first.size.ToVector();
  for (size_t axis = 1; axis < dims.size(); ++axis) {
    dims[axis] *= pieces.first.step[axis];
    Require(margins[axis] <= dims[axis], "cannot crop {} elements from {} along axis {}",
            margins[axis], dims[axis], axis);
    dims[axis] -= margins[axis];
  }
  pieces.space = dims;
  return pieces;
}

Shapes BatchToSpaceNd::Infer(const BoundNode& node) const { return Pieces(node).space; }

}  // namespace circlet
