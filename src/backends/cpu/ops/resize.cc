// RESIZE_NEAREST_NEIGHBOR.

#include "ops/nn/resize.h"

#include <cstring>
#include <utility>

#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/general.h"
#include "base/memory.h"

namespace circlet::cpu::general {
namespace {

void BuildNearest(const ResizeNearestNeighbor& op, const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Shape from = node.Input(0).shape, to = node.Output().shape;
  const Index pixel = ByteSize(node.Input(0).dtype, from[3]);
  AlignedArray<int32_t> columns(to[2]);
  for (Index x = 0; x < to[2]; ++x) columns[x] = static_cast<int32_t>(op.Locate(x, from[2], to[2]));
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  const Tasks tasks(builder, to[0] * to[1], to[2] * (1 + pixel / 8.0));
  const auto pick = SimdKernels<CopyKernels>(planner.isa()).pick;
  AddStep(builder, "resize_nearest", node, [=, columns = std::move(columns)](StepContext& context) {
    tasks.Run(context, [&](Interval rows, Index) {
      const Index row_bytes = to[2] * pixel;
      for (Index row = rows.begin, last = -1; row < rows.end; ++row) {
        const Index source = row / to[1] * from[1] + op.Locate(row % to[1], from[1], to[1]);
        std::byte* out = output.data() + row * row_bytes;
        if (source == last) {
          std::memcpy(out, out - row_bytes, row_bytes);
        } else {
          pick(input.data() + source * from[2] * pixel, columns.data(), to[2], pixel, out);
        }
        last = source;
      }
    });
  });
}

}  // namespace

void RegisterResizes(KernelRegistry& registry) {
  registry.Add<ResizeNearestNeighbor, BuildNearest>({DataType::kFloat32, kQuantizedTypes});
}

}  // namespace circlet::cpu::general
