// Quantized MEAN, SUM, REDUCE_MAX and REDUCE_MIN.

#include "ops/math/reduction.h"

#include <algorithm>

#include "backends/cpu/kernels/integer_sum.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/integer.h"
#include "backends/cpu/ops/lines.h"
#include "ops/math/binary.h"
#include "ops/math/fixed_math.h"

namespace circlet::cpu::integer {
namespace {

using general::Lines;

// Outputs that are made at a time, on the stack.
constexpr Index kBlock = 256;

bool Sums(const BoundNode& node) { return node.Is<Mean>() || node.Is<Sum>(); }

// Turns totals into the output's values, in place.
using Finish = UniqueFunction<void(int32_t* totals, Index count)>;

// TFLite scales this one in float.
Finish FinishInt8Sum(const Operand& input, const Operand& output, Index length) {
  const float scale = input.scale() / output.scale();
  const float bias = static_cast<float>(-input.zero_point()) * scale * static_cast<float>(length);
  return [scale, bias, zero_point = output.zero_point()](int32_t* totals, Index count) {
    std::transform(totals, totals + count, totals, [&](int32_t sum) {
      return RoundToRange(static_cast<float>(sum) * scale + bias, zero_point, {INT8_MIN, INT8_MAX});
    });
  };
}

Finish FinishOf(const BoundNode& node, Index length, const SumKernels& kernels) {
  const Operand& input = node.Input(0);
  const Operand& output = node.Output();
  if (!Sums(node)) return [](int32_t*, Index) {};
  if (node.Is<Sum>() && input.dtype == DataType::kInt8) return FinishInt8Sum(input, output, length);
  return [rescale = kernels.rescale, offset = static_cast<int32_t>(input.zero_point() * length),
          multiplier = MeanMultiplier(input, output, node.Is<Mean>() ? length : 1),
          zero_point = output.zero_point(),
          range = RangeOf(output.dtype)](int32_t* totals, Index count) {
    rescale(totals, count, offset, multiplier, zero_point, range);
  };
}

// In place. Only the first pass of a reduction is large enough to be worth vectors.
void FoldTotals(Fold fold, const Lines& lines, int32_t* totals) {
  lines.ForEachRun({0, lines.count()}, [&](Index from, Index to, Index run) {
    for (Index i = 0; i < run; ++i) {
      int32_t total = totals[from + i];
      for (Index k = 1; k < lines.length; ++k) {
        const int32_t x = totals[from + i + k * lines.inner];
        total = fold == Fold::kSum   ? WrappingAdd(total, x)
                : fold == Fold::kMax ? std::max(total, x)
                                     : std::min(total, x);
      }
      totals[to + i] = total;
    }
  });
}

struct ReductionStep {
  void Store(int32_t* totals, Index to, Index count) const {
    finish(totals, count);
    kernels.store(totals, count, range, output.data() + to * element_bytes);
  }

  // The first pass over `count` neighbouring lines from input element `from` on.
  void Reduce(Index from, Index to, Index count) const {
    const Lines& lines = passes.front();
    const Index step = lines.inner == 1 ? lines.length : 1;
    int32_t totals[kBlock + kSpareTotals] = {};
    for (Index i = 0; i < count; i += kBlock) {
      const Index block = std::min(kBlock, count - i);
      const std::byte* data = input.data() + (from + i * step) * element_bytes;
      if (lines.inner == 1) {
        kernels[fold].rows(data, block, lines.length, totals);
      } else {
        kernels[fold].pixels({data, block, 1, 0, lines.length, lines.inner}, totals);
      }
      if (partial) {
        std::copy_n(totals, block, partial.data<int32_t>() + to + i);
      } else {
        Store(totals, to + i, block);
      }
    }
  }

  void operator()(StepContext& context) const {
    const Lines& lines = passes.front();
    tasks.Run(context, [&](Interval mine, Index) {
      if (lines.inner == 1) return Reduce(mine.begin * lines.length, mine.begin, mine.size());
      lines.ForEachRun(mine, [&](Index from, Index to, Index run) { Reduce(from, to, run); });
    });
    if (!partial) return;
    for (size_t i = 1; i < passes.size(); ++i) FoldTotals(fold, passes[i], partial.data<int32_t>());
    Store(partial.data<int32_t>(), 0, passes.back().count());
  }

  std::vector<Lines> passes;
  const TypedKernels& kernels;
  Fold fold;
  Finish finish;
  Range<int32_t> range;
  Index element_bytes;
  Buffer input, output;
  Buffer partial;  // The totals of the first pass, if there are more.
  Tasks tasks;
};

Support SupportsReduction(const BoundNode& node, Isa /*isa*/) {
  if (!Sums(node)) return Support::Yes();
  if (!IsQuantized(node)) return Support::No("it has no scales");
  const Range<int32_t> range = RangeOf(node.Input(0).dtype);
  const bool centered = node.Input(0).dtype == DataType::kInt16 && node.Input(0).zero_point() == 0;
  const Index longest = centered ? kMaxSummedWords : INT32_MAX / (range.max - range.min);
  return ReducedCount(node) <= longest ? Support::Yes() : Support::No("the sums may overflow");
}

void BuildReduction(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const SumKernels& kernels = SimdKernels<SumKernels>(planner.isa());
  const DataType type = node.Input(0).dtype;
  const Fold fold = Sums(node) ? Fold::kSum : node.Is<ReduceMax>() ? Fold::kMax : Fold::kMin;
  const std::vector<Lines> passes = general::PassesOf(node, builder.threads());
  const Lines& lines = passes.front();
  const Buffer partial = passes.size() > 1
                             ? builder.Scratch((lines.count() + kSpareTotals) * sizeof(int32_t))
                             : Buffer();
  AddStep(builder, "reduce", node,
          ReductionStep{.passes = passes,
                        .kernels = kernels.typed[type],
                        .fold = fold,
                        .finish = FinishOf(node, ReducedCount(node), kernels),
                        .range = RangeOf(type),
                        .element_bytes = static_cast<Index>(ElementSize(type)),
                        .input = builder.Read(node.Input(0)),
                        .output = builder.Write(node.Output()),
                        .partial = partial,
                        .tasks = {builder, lines.count(), 2 + lines.length / 8.0}});
}

template <typename... Ops>
void AddAll(KernelRegistry& registry) {
  (registry.Add<Ops, BuildReduction>(kQuantizedTypes, SupportsReduction), ...);
}

}  // namespace

void RegisterReductions(KernelRegistry& registry) {
  AddAll<Mean, Sum, ReduceMax, ReduceMin>(registry);
}

}  // namespace circlet::cpu::integer
