#include "ops/tensor/reshape.h"

#include "backends/ref/registry.h"
#include "backends/ref/tensor/indices.h"
#include "backends/ref/tensor/move.h"

namespace circlet::ref {
namespace {

void BuildView(const BoundNode& node, PlanBuilder& builder) { builder.AddView(node); }

void AddReshape(const BoundNode& node, PlanBuilder& builder, const Shape& shape) {
  if (node.Output().dtype != DataType::kString) return builder.AddView(node);
  const Buffer input = builder.Read(node.Input(0));
  DynamicTensor* output = &builder.WriteDynamic(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    output->Assign(shape, {input.data(), input.bytes()});
  });
}

template <typename T>
void BuildReshape(const T& op, const BoundNode& node, PlanBuilder& builder) {
  AddReshape(node, builder, op.OutputShape(node));
}

void BuildBitcast(const BoundNode& node, PlanBuilder& builder) {
  const Operand& input = node.Input(0);
  if (ElementAlignment(node.Output().dtype) <= ElementAlignment(input.dtype)) {
    return builder.AddView(node);
  }
  // The input's address need not suit the wider type.
  AddMove(node, builder, 0, node.Output().shape,
          [count = input.elements()](const Transfer& transfer) { transfer.Run(0, 0, count); });
}

void AddIntegers(const BoundNode& node, PlanBuilder& builder, const std::vector<int64_t>& values) {
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=, type = node.Output().dtype](StepContext&) {
    for (int64_t i = 0; i < std::ssize(values); ++i) StoreIndex(output.data(), type, i, values[i]);
  });
}

void BuildShape(const BoundNode& node, PlanBuilder& builder) {
  AddIntegers(node, builder, node.Input(0).shape.ToVector());
}

void BuildRank(const BoundNode& node, PlanBuilder& builder) {
  AddIntegers(node, builder, {node.Input(0).rank()});
}

void BuildBroadcastArgs(const BoundNode& node, PlanBuilder& builder) {
  const Indices left(builder, node.Input(0));
  const Indices right(builder, node.Input(1));
  const Buffer output = builder.Write(node.Output());
  const int64_t rank = node.Output().elements();
  const int64_t left_missing = rank - node.Input(0).elements();
  const int64_t right_missing = rank - node.Input(1).elements();
  builder.AddStep(node, [=, type = node.Output().dtype](StepContext&) {
    for (int64_t axis = 0; axis < rank; ++axis) {
      const int64_t a = axis < left_missing ? 1 : left[axis - left_missing];
      const int64_t b = axis < right_missing ? 1 : right[axis - right_missing];
      RequireValue(a == b || a == 1 || b == 1, "dimensions {} and {} do not broadcast", a, b);
      StoreIndex(output.data(), type, axis, a == 1 ? b : a);
    }
  });
}

}  // namespace

void RegisterReshapeKernels(KernelRegistry& registry) {
  registry.Add<Reshape, BuildReshape<Reshape>>(kReshapedTypes);
  registry.Add<Squeeze, BuildReshape<Squeeze>>(kReshapedTypes);
  registry.Add<ExpandDims, BuildReshape<ExpandDims>>(kReshapedTypes);
  registry.Add<Bitcast, BuildBitcast>(kPlainTypes);
  registry.Add<Densify, BuildView>(kPlainTypes);
  registry.Add<ShapeOf, BuildShape>(kIndexTypes);
  registry.Add<RankOf, BuildRank>(kIndexTypes);
  registry.Add<BroadcastArgs, BuildBroadcastArgs>(kIndexTypes);
}

}  // namespace circlet::ref
