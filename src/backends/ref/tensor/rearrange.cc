#include "ops/tensor/rearrange.h"

#include <algorithm>

#include "backends/ref/registry.h"
#include "backends/ref/tensor/indices.h"
#include "backends/ref/tensor/move.h"
#include "ops/tensor/moved.h"
#include "ops/tensor/reverse_sequence.h"
#include "ops/tensor/slice.h"
#include "ops/tensor/space_batch.h"

namespace circlet::ref {
namespace {

void AddCopy(const BoundNode& node, PlanBuilder& builder, const Shape& shape,
             const StridedCopy& copy) {
  const Operand& input = node.Input(0);
  if (copy.contiguous() && shape.elements() == input.elements() &&
      input.dtype != DataType::kString) {
    return builder.AddView(node);
  }
  AddMove(node, builder, 0, shape, [copy](const Transfer& transfer) { transfer.Run(copy); });
}

template <typename T>
void BuildCopy(const T& op, const BoundNode& node, PlanBuilder& builder) {
  AddCopy(node, builder, node.Output().shape, op.Copy(node));
}

void BuildTile(const Tile& op, const BoundNode& node, PlanBuilder& builder) {
  AddCopy(node, builder, op.OutputShape(node), op.Copy(node));
}

// With `wraps`, a negative begin counts from the end of its axis.
void AddSlidingSlice(const BoundNode& node, PlanBuilder& builder, const Shape& shape,
                     const SlidingRegion& sliding, bool wraps) {
  const Indices begins(builder, node.Input(1));
  AddMove(node, builder, 0, shape, [=, input = node.Input(0).shape](const Transfer& transfer) {
    Region region = sliding.region;
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (sliding.entry[axis] < 0) continue;
      const int64_t given = begins[sliding.entry[axis]];
      const int64_t first = wraps && given < 0 ? std::max<int64_t>(given + input[axis], 0) : given;
      const int64_t reach = (region.size[axis] - 1) * region.step[axis];
      RequireValue(first >= std::max<int64_t>(-reach, 0) &&
                       first < input[axis] - std::max<int64_t>(reach, 0),
                   "{} elements from index {} do not fit axis {} of {}", region.size[axis], given,
                   axis, input);
      region.begin[axis] = first;
    }
    transfer.Run(Extraction(input, region));
  });
}

template <typename T>
void BuildSlice(const T& op, const BoundNode& node, PlanBuilder& builder) {
  const Shape shape = op.OutputShape(node);
  if (!op.BeginsAtRunTime(node)) return AddCopy(node, builder, shape, op.Copy(node));
  AddSlidingSlice(node, builder, shape, op.Sliding(node), node.Is<StridedSlice>());
}

void BuildDynamicUpdateSlice(const BoundNode& node, PlanBuilder& builder) {
  const Buffer input = builder.Read(node.Input(0));
  const Buffer update = builder.Read(node.Input(1));
  const Indices start(builder, node.Input(2));
  const Buffer output = builder.Write(node.Output());
  builder.AllowInPlace(output, input);
  const Shape whole = node.Input(0).shape;
  const Shape part = node.Input(1).shape;
  builder.AddStep(node, [=, size = SizeOf(node.Output())](StepContext&) {
    if (output.data() != input.data()) {
      Transfer{input.data(), output.data(), size}.Run(0, 0, whole.elements());
    }
    Region region{part};
    for (int axis = 0; axis < whole.rank(); ++axis) {
      region.begin[axis] = std::clamp<int64_t>(start[axis], 0, whole[axis] - part[axis]);
    }
    Transfer{update.data(), output.data(), size}.Run(Insertion(whole, region));
  });
}

void BuildSpaceToBatch(const SpaceToBatchNd& op, const BoundNode& node, PlanBuilder& builder) {
  const Shape& shape = node.Output().shape;
  const BlockPieces pieces = op.Pieces(node);
  AddMove(node, builder, 0, shape, [=, zero = ZeroOf(node.Output())](const Transfer& transfer) {
    Transfer{zero.data(), transfer.target, transfer.size}.Fill(shape.elements());
    for (int64_t i = 0; i < pieces.count; ++i) transfer.Run(pieces.Placement(i).Inverse());
  });
}

void BuildBatchToSpace(const BatchToSpaceNd& op, const BoundNode& node, PlanBuilder& builder) {
  const BlockPieces pieces = op.Pieces(node);
  AddMove(node, builder, 0, pieces.space, [=](const Transfer& transfer) {
    for (int64_t i = 0; i < pieces.count; ++i) transfer.Run(pieces.Placement(i));
  });
}

void BuildReverseSequence(const ReverseSequence& op, const BoundNode& node, PlanBuilder& builder) {
  const Shape& shape = node.Output().shape;
  const int time = shape.Axis(op.seq_dim);
  const int batch = shape.Axis(op.batch_dim);
  const Indices lengths(builder, node.Input(1));
  AddMove(node, builder, 0, shape, [=](const Transfer& transfer) {
    transfer.Run(0, 0, shape.elements());
    const auto strides = shape.Strides();
    for (int64_t b = 0; b < shape[batch]; ++b) {
      const int64_t length = lengths[b];
      RequireValue(length >= 0 && length <= shape[time], "length {} is out of range [0, {}]",
                   length, shape[time]);
      const Shape part = shape.With(batch, 1).With(time, length);
      const int64_t first = b * strides[batch];
      StridedCopy copy{first + (length - 1) * strides[time], first};
      for (int axis = 0; axis < shape.rank(); ++axis) {
        copy.Nest(part[axis], axis == time ? -strides[axis] : strides[axis], strides[axis]);
      }
      transfer.Run(copy);
    }
  });
}

}  // namespace

void RegisterRearrangeKernels(KernelRegistry& registry) {
  registry.Add<Transpose, BuildCopy<Transpose>>(kPlainTypes);
  registry.Add<Tile, BuildTile>(kPlainOrString);
  registry.Add<BroadcastTo, BuildCopy<BroadcastTo>>(kPlainTypes);
  registry.Add<CustomBroadcastTo, BuildCopy<BroadcastTo>>(kPlainTypes);
  registry.Add<ReverseV2, BuildCopy<ReverseV2>>(kPlainTypes);
  registry.Add<ReverseSequence, BuildReverseSequence>(kPlainTypes);
  registry.Add<SpaceToDepth, BuildCopy<SpaceToDepth>>(kPlainTypes);
  registry.Add<DepthToSpace, BuildCopy<DepthToSpace>>(kPlainTypes);
  registry.Add<Slice, BuildSlice<Slice>>(kPlainOrString);
  registry.Add<StridedSlice, BuildSlice<StridedSlice>>(kPlainOrString);
  registry.Add<DynamicUpdateSlice, BuildDynamicUpdateSlice>(kPlainTypes);
  registry.Add<SpaceToBatchNd, BuildSpaceToBatch>(kPlainTypes);
  registry.Add<BatchToSpaceNd, BuildBatchToSpace>(kPlainTypes);
}

}  // namespace circlet::ref
