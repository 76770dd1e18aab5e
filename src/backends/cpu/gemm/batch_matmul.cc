#include "backends/cpu/gemm/batch_matmul.h"

#include <numeric>

#include "backends/cpu/gemm/float_gemm.h"
#include "backends/cpu/machine/sharing.h"

namespace circlet::cpu::f32 {
namespace {

// Multiply-adds below which a task is not worth handing to another thread.
constexpr Index kLeastTaskWork = 100'000;

struct BatchMatMulStep {
  // One of a grid of tasks for matrix `index` of the output.
  void Multiply(Index index, Index part, float* memory) const {
    const Index depth = gemm.depth(), cols = gemm.cols();
    const Interval mine = Interval{0, rows}.Part(part / split.col_parts, split.row_parts);
    const Interval panels = gemm.panels().Part(part % split.col_parts, split.col_parts);
    if (mine.empty()) return;
    const float* a =
        left.data<float>() + BroadcastMatrixIndex(left_shape, shape, index) * rows * depth;
    const float* b =
        right.data<float>() + BroadcastMatrixIndex(right_shape, shape, index) * depth * cols;
    gemm.Pack(b, op.adj_y ? 1 : cols, op.adj_y ? depth : 1, memory, panels);
    if (op.adj_x) {
      float* transposed = memory + gemm.packed_floats();
      for (Index row = mine.begin; row < mine.end; ++row) {
        for (Index k = 0; k < depth; ++k) transposed[row * depth + k] = a[k * rows + row];
      }
      a = transposed;
    }
    gemm.Run({.rows = mine.size(),
              .a = {.data = a + mine.begin * depth, .stride = depth},
              .b = memory,
              .c = output.data<float>() + (index * rows + mine.begin) * cols,
              .c_stride = cols},
             panels);
  }

  void operator()(StepContext& context) const {
    const Index parts = split.row_parts * split.col_parts;
    context.ParallelFor(tasks, [&](size_t task, int) {
      const Interval mine = Interval{0, matrices * parts}.Part(static_cast<Index>(task), tasks);
      for (Index i = mine.begin; i < mine.end; ++i) {
        Multiply(i / parts, i % parts, scratch.For<float>(task));
      }
    });
  }

  BatchMatMul op;
  Gemm gemm;
  Index rows;
  Index matrices;
  Shape left_shape, right_shape, shape;
  Buffer left, right, output;
  ThreadScratch scratch = {};
  Split split = {};
  Index tasks = 1;
};

}  // namespace

void BuildBatchMatMul(const BatchMatMul& op, const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const MatrixSizes sizes = op.Sizes(node);
  const Operand& output = node.Output();
  BatchMatMulStep step = {op,
                          Gemm(planner.isa(), sizes.depth, sizes.columns),
                          sizes.rows,
                          output.elements() / (sizes.rows * sizes.columns),
                          node.Input(0).shape,
                          node.Input(1).shape,
                          output.shape,
                          builder.Read(node.Input(0)),
                          builder.Read(node.Input(1)),
                          builder.Write(output)};
  constexpr Index kPackingRows = 8;  // Packing takes as long as this many rows.
  const Index work = step.matrices * (sizes.rows + kPackingRows) * sizes.depth * sizes.columns;
  step.tasks = std::clamp<Index>(work / kLeastTaskWork, 1, builder.threads());
  const Index panels = step.gemm.panels().size();
  step.split =
      BestSplit(step.tasks / std::gcd(step.tasks, step.matrices), panels, [&](Split split) {
        return (DivideUp(step.rows, split.row_parts) + kPackingRows) *
               DivideUp(panels, split.col_parts);
      });
  const Index floats = step.gemm.packed_floats() + (op.adj_x ? sizes.rows * sizes.depth : 0);
  step.scratch = builder.ScratchForThreads(step.tasks, floats * kFloatBytes);
  const BoundNode* const nodes[] = {&node};
  builder.AddStep("f32_batch_matmul", nodes, step);
}

}  // namespace circlet::cpu::f32
