#include <algorithm>

#include "backends/ref/registry.h"
#include "backends/ref/tensor/combine.h"
#include "backends/ref/tensor/indices.h"
#include "backends/ref/tensor/move.h"
#include "ops/stablehlo/body.h"
#include "ops/stablehlo/gather_scatter.h"

namespace circlet::ref {
namespace {

// Where an element of a stack lies in the operand: by axis, its window's start and its offset.
struct Place {
  std::array<int64_t, kMaxRank> start{};
  std::array<int64_t, kMaxRank> offset{};
};

Place Locate(const WindowStack& stack, const Indices& indices, int64_t element) {
  const auto at = Coordinates(stack.shape, element);
  Place place;
  int64_t index = 0;
  for (int axis = 0; axis < stack.shape.rank(); ++axis) {
    index += at[axis] * stack.index_stride[axis];
    if (stack.operand_axis[axis] >= 0) place.offset[stack.operand_axis[axis]] = at[axis];
  }
  for (const int axis : stack.start_axes) {
    place.start[axis] = indices[index];
    index += stack.coordinate_stride;
  }
  return place;
}

// The element's position in the operand, or -1 if it is outside.
int64_t PositionIn(const Shape& operand, const Place& place) {
  int64_t position = 0;
  for (int axis = 0; axis < operand.rank(); ++axis) {
    const int64_t offset = place.offset[axis];
    if (place.start[axis] < -offset || place.start[axis] >= operand[axis] - offset) return -1;
    position = position * operand[axis] + place.start[axis] + offset;
  }
  return position;
}

void BuildStablehloGather(const StablehloGather& op, const BoundNode& node, PlanBuilder& builder) {
  const WindowStack stack = op.Stack(node);
  const Shape& operand = node.Input(0).shape;
  const Shape window = op.slice_sizes;
  // Neighbours along the last axis are copied together where they are neighbours in the operand.
  const bool in_rows = stack.shape.rank() > 0 && operand.rank() > 0 &&
                       stack.operand_axis[stack.shape.rank() - 1] == operand.rank() - 1;
  const int64_t run = in_rows ? stack.shape.back() : 1;
  const Indices indices(builder, node.Input(1));
  AddMove(node, builder, 0, stack.shape, [=](const Transfer& transfer) {
    for (int64_t i = 0; i < stack.shape.elements(); i += run) {
      Place place = Locate(stack, indices, i);
      for (const int axis : stack.start_axes) {
        place.start[axis] = std::clamp<int64_t>(place.start[axis], 0, operand[axis] - window[axis]);
      }
      transfer.Run(PositionIn(operand, place), i, run);
    }
  });
}

void BuildStablehloScatter(const StablehloScatter& op, const BoundNode& node,
                           PlanBuilder& builder) {
  const WindowStack stack = op.Stack(node);
  const Shape& operand = node.Input(0).shape;
  const CombineRow combine =
      SelectCombineRow(CombinerOfBody(node, op.body_subgraph), node.Output().dtype);
  const Indices indices(builder, node.Input(1));
  const Buffer updates = builder.Read(node.Input(2));
  AddMove(node, builder, 0, operand, [=](const Transfer& transfer) {
    transfer.Run(0, 0, operand.elements());
    for (int64_t i = 0; i < stack.shape.elements(); ++i) {
      const int64_t position = PositionIn(operand, Locate(stack, indices, i));
      if (position < 0) continue;
      combine(transfer.target + position * transfer.size, updates.data() + i * transfer.size, 1, 1);
    }
  });
}

}  // namespace

void RegisterStablehloIndexKernels(KernelRegistry& registry) {
  registry.Add<StablehloGather, BuildStablehloGather>(kPlainTypes);
  registry.Add<StablehloScatter, BuildStablehloScatter>(kCombinedTypes);
}

}  // namespace circlet::ref
