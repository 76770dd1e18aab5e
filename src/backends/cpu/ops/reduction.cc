// Float reductions. Not REDUCE_PROD: a product overflows or not by the order of its factors.

#include "ops/math/reduction.h"

#include "backends/cpu/kernels/float_row.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/general.h"
#include "backends/cpu/ops/lines.h"

namespace circlet::cpu::general {
namespace {

template <Reducer kReducer>
void BuildReduction(const BoundNode& node, Planner& planner) {
  struct Pass {
    Lines lines;
    Buffer input;
    Buffer output;
    Tasks tasks;
  };
  PlanBuilder& builder = planner.builder();
  const std::vector<Lines> all = PassesOf(node, builder.threads());
  std::vector<Pass> passes;
  for (const Lines& lines : all) {
    const Buffer input = passes.empty() ? builder.Read(node.Input(0)) : passes.back().output;
    const Buffer output = &lines == &all.back() ? builder.Write(node.Output())
                                                : builder.Scratch(lines.count() * sizeof(float));
    passes.push_back({lines, input, output, Tasks(builder, lines.count(), lines.length / 4.0)});
  }
  const ReduceKernels kernels =
      SimdKernels<RowKernels>(planner.isa()).reduce[static_cast<int>(kReducer)];
  const auto divisor = static_cast<float>(node.Is<Mean>() ? ReducedCount(node) : 1);
  AddStep(builder, "reduce", node, [=](StepContext& context) {
    for (const Pass& pass : passes) {
      const Lines& lines = pass.lines;
      const float* in = pass.input.template data<float>();
      float* out = pass.output.template data<float>();
      pass.tasks.Run(context, [&](Interval mine, Index) {
        if (lines.inner == 1) {
          kernels.rows(
              {in + mine.begin * lines.length, out + mine.begin, mine.size(), lines.length});
        } else {
          lines.ForEachRun(mine, [&](Index from, Index to, Index run) {
            kernels.columns({in + from, out + to, lines.length, run}, lines.inner);
          });
        }
        if (divisor == 1 || &pass != &passes.back()) return;
        for (Index i = mine.begin; i < mine.end; ++i) out[i] /= divisor;
      });
    }
  });
}

}  // namespace

void RegisterReductions(KernelRegistry& registry) {
  using enum DataType;
  registry.Add<Mean, BuildReduction<Reducer::kSum>>(kFloat32);
  registry.Add<Sum, BuildReduction<Reducer::kSum>>(kFloat32);
  registry.Add<ReduceMax, BuildReduction<Reducer::kMax>>(kFloat32);
  registry.Add<ReduceMin, BuildReduction<Reducer::kMin>>(kFloat32);
}

}  // namespace circlet::cpu::general
