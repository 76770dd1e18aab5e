#include "ops/tensor/generate.h"

#include "backends/ref/registry.h"
#include "backends/ref/tensor/indices.h"
#include "backends/ref/tensor/move.h"
#include "ops/tensor/moved.h"

namespace circlet::ref {
namespace {

void BuildFill(const BoundNode& node, PlanBuilder& builder) {
  const Shape shape = ShapeInput(node, 0);
  AddMove(node, builder, 1, shape,
          [count = shape.elements()](const Transfer& transfer) { transfer.Fill(count); });
}

void BuildZerosLike(const BoundNode& node, PlanBuilder& builder) {
  const TensorType& type = node.Output();
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    Transfer{ZeroOf(type).data(), output.data(), SizeOf(type)}.Fill(type.elements());
  });
}

void BuildRange(const BoundNode& node, PlanBuilder& builder) {
  const DataType type = node.Output().dtype;
  const int64_t count = node.Output().elements();
  const Buffer start = builder.Read(node.Input(0));
  const Buffer delta = builder.Read(node.Input(2));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    if (type == DataType::kFloat32) {
      // Step by step, so that rounding errors add up as they do in TFLite.
      auto* values = output.data<float>();
      values[0] = *start.data<float>();
      for (int64_t i = 1; i < count; ++i) values[i] = values[i - 1] + *delta.data<float>();
      return;
    }
    int64_t value = IntegerAt(start.data(), type, 0);
    for (int64_t i = 0; i < count; ++i) {
      if (i > 0) value += IntegerAt(delta.data(), type, 0);
      StoreIndex(output.data(), type, i, value);
    }
  });
}

void BuildOneHot(const OneHot& op, const BoundNode& node, PlanBuilder& builder) {
  const Shape& shape = node.Output().shape;
  const int axis = op.Axis(node);
  const int64_t depth = shape[axis];
  const int64_t inner = shape.Product(axis + 1, shape.rank());
  const Indices indices(builder, node.Input(0));
  const Buffer off = builder.Read(node.Input(3));
  AddMove(node, builder, 2, shape, [=, count = shape.elements()](const Transfer& on) {
    Transfer{off.data(), on.target, on.size}.Fill(count);
    for (int64_t i = 0; i < count / depth; ++i) {
      const int64_t index = indices[i];
      if (index >= 0 && index < depth) on.Run(0, (i / inner * depth + index) * inner + i % inner);
    }
  });
}

}  // namespace

void RegisterGenerateKernels(KernelRegistry& registry) {
  registry.Add<Fill, BuildFill>(kPlainOrString);
  registry.Add<ZerosLike, BuildZerosLike>(kPlainTypes);
  registry.Add<RangeOp, BuildRange>(RangeOp::kTypes);
  registry.Add<OneHot, BuildOneHot>(kPlainTypes);
}

}  // namespace circlet::ref
