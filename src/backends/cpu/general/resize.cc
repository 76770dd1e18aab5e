// RESIZE_NEAREST_NEIGHBOR, and RESIZE_BILINEAR of floats.

#include "ops/nn/resize.h"

#include <cstring>
#include <utility>

#include "backends/cpu/dispatch.h"
#include "backends/cpu/general/copy_kernels.h"
#include "backends/cpu/general/kernels.h"
#include "backends/cpu/general/row_kernels.h"
#include "backends/cpu/general/tasks.h"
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

AlignedArray<Blend> BlendsOf(const ResizeBilinear& op, Index from, Index to, Index stride) {
  AlignedArray<Blend> blends(to);
  for (Index i = 0; i < to; ++i) {
    const Neighbors<float> around = op.Locate(i, from, to);
    blends[i] = {static_cast<int32_t>(around.lower * stride),
                 static_cast<int32_t>(around.upper * stride), around.fraction};
  }
  return blends;
}

// Each input row is stretched once, into one of two lines. An output row is a blend of those.
struct BilinearStep {
  void operator()(StepContext& context) const {
    tasks.Run(context, [&](Interval mine, Index task) { Run(mine, lines.For<float>(task)); });
  }

  void Run(Interval mine, float* stretched) const {
    const Index line = to[2] * to[3];
    Index held[2] = {-1, -1};
    const auto stretch = [&](Index row) {
      const Index slot = row % 2;
      if (std::exchange(held[slot], row) != row) {
        blend(input.data<float>() + row * from[2] * from[3], columns.data(), to[2], to[3],
              stretched + slot * line);
      }
      return static_cast<int32_t>(slot * line);
    };
    for (Index row = mine.begin; row < mine.end; ++row) {
      const Blend& source = rows[row % to[1]];
      const Index top = row / to[1] * from[1];
      const Blend between = {stretch(top + source.lower), stretch(top + source.upper),
                             source.fraction};
      blend(stretched, &between, 1, line, output.data<float>() + row * line);
    }
  }

  decltype(RowKernels::blend) blend;
  Shape from, to;
  AlignedArray<Blend> rows, columns;
  Buffer input, output;
  Tasks tasks;
  TaskScratch lines = {};
};

void BuildBilinear(const ResizeBilinear& op, const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Shape from = node.Input(0).shape, to = node.Output().shape;
  BilinearStep step = {SimdKernels<RowKernels>(planner.isa()).blend,
                       from,
                       to,
                       BlendsOf(op, from[1], to[1], 1),
                       BlendsOf(op, from[2], to[2], from[3]),
                       builder.Read(node.Input(0)),
                       builder.Write(node.Output()),
                       Tasks(builder, to[0] * to[1], to[2] * (1 + to[3] / 2.0))};
  step.lines = TaskScratch(builder, step.tasks.size(), 2 * to[2] * to[3] * sizeof(float));
  AddStep(builder, "resize_bilinear", node, std::move(step));
}

}  // namespace

void RegisterResizes(KernelRegistry& registry) {
  registry.Add<ResizeNearestNeighbor, BuildNearest>({DataType::kFloat32, kQuantizedTypes});
  registry.Add<ResizeBilinear, BuildBilinear>(DataType::kFloat32);
}

}  // namespace circlet::cpu::general
