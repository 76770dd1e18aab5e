// Quantized RESIZE_BILINEAR.

#include "ops/nn/resize.h"

#include "backends/cpu/dispatch.h"
#include "backends/cpu/quant/kernels.h"
#include "backends/cpu/quant/operands.h"
#include "backends/cpu/quant/pool_kernels.h"

namespace circlet::cpu {
namespace {

AlignedArray<Between> LocateAll(const BoundNode& node, int axis) {
  const ResizeBilinear& op = *node.As<ResizeBilinear>();
  const Shape& input = node.Input(0).shape;
  const Index size = node.Output().shape[axis];
  const Index stride = input.Strides()[axis];
  const auto between = [&](const auto& at) -> Between {
    return {at.lower * stride, at.upper * stride, static_cast<float>(at.fraction)};
  };
  AlignedArray<Between> places(size);
  for (Index i = 0; i < size; ++i) {
    places[i] = node.Input(0).dtype != DataType::kUint8
                    ? between(op.LocateFixed(i, input[axis], size))
                    : between(op.Locate(i, input[axis], size));
  }
  return places;
}

}  // namespace

void BuildQuantizedResize(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const DataType type = node.Input(0).dtype;
  const auto resize = SimdKernels<PoolKernels>(planner.isa()).resize[type];
  const Shape shape = node.Output().shape;
  const Index image_bytes = ByteSize(type, node.Input(0).shape.Strides()[0]);
  const Index row_bytes = ByteSize(type, shape[2] * shape[3]);
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  const Index tasks = TaskCount(0.6 * shape.elements(), builder.threads());
  builder.AddStep(node,
                  [=, ys = LocateAll(node, 1), xs = LocateAll(node, 2)](StepContext& context) {
                    context.ParallelFor(tasks, [&](size_t task, int) {
                      const Interval rows = Interval{0, shape[0] * shape[1]}.Part(task, tasks);
                      for (Index row = rows.begin; row < rows.end; ++row) {
                        resize({input.data<uint8_t>() + row / shape[1] * image_bytes, shape[3],
                                ys[row % shape[1]], xs.data(), shape[2]},
                               output.data<uint8_t>() + row * row_bytes);
                      }
                    });
                  });
}

}  // namespace circlet::cpu
