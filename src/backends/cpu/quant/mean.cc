// 8-bit MEAN over adjacent axes.

#include <algorithm>

#include "backends/cpu/dispatch.h"
#include "backends/cpu/quant/kernels.h"
#include "backends/cpu/quant/operands.h"
#include "backends/cpu/quant/pool_kernels.h"
#include "ops/math/reduction.h"

namespace circlet::cpu {
namespace {

// Outputs that are summed at a time, on the stack.
constexpr Index kBlock = 256;

// The input as [outer, reduced, inner].
struct MeanSizes {
  Index outer = 1;
  Index reduced = 1;
  Index inner = 1;
};

std::optional<MeanSizes> SizesOf(const BoundNode& node) {
  const Shape& shape = node.Input(0).shape;
  const auto reduces = ReducedAxes(node);
  MeanSizes sizes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    if (reduces[axis] && sizes.inner > 1) return {};
    (reduces[axis] ? sizes.reduced : sizes.reduced > 1 ? sizes.inner : sizes.outer) *= shape[axis];
  }
  return sizes;
}

struct MeanStep {
  // The sum of one contiguous row, taken as rows of a whole vector.
  int32_t SumRow(const uint8_t* row) const {
    constexpr Index kWidth = 16;
    int32_t sums[kWidth];
    kernels.sum({row, format.is_signed, kWidth, 1, 0, sizes.reduced / kWidth, kWidth, 1, 0}, sums);
    int32_t total = 0;
    for (const int32_t sum : sums) total += sum;
    for (Index i = sizes.reduced / kWidth * kWidth; i < sizes.reduced; ++i) {
      total += format.Centered(row[i]) + format.zero_point;
    }
    return total;
  }

  void RunBlock(Index outer, Index first) const {
    const Index count = std::min(kBlock, sizes.inner - first);
    const uint8_t* from = input.data<uint8_t>() + outer * sizes.reduced * sizes.inner + first;
    int32_t sums[kBlock];
    if (sizes.inner == 1) {
      sums[0] = SumRow(from);
    } else {
      kernels.sum({from, format.is_signed, count, 1, 0, sizes.reduced, sizes.inner, 1, 0}, sums);
    }
    const auto zero_sum = static_cast<int32_t>(format.zero_point * sizes.reduced);
    uint8_t* to = output.data<uint8_t>() + outer * sizes.inner + first;
    for (Index i = 0; i < count; ++i) {
      const int64_t mean = int64_t{Rescale(sums[i] - zero_sum, multiplier)} + range.zero_point;
      to[i] = static_cast<uint8_t>(std::clamp<int64_t>(mean, range.min, range.max));
    }
  }

  void operator()(StepContext& context) const {
    const Index blocks = DivideUp(sizes.inner, kBlock);
    context.ParallelFor(tasks, [&](size_t task, int) {
      const Interval part = Interval{0, sizes.outer * blocks}.Part(task, tasks);
      for (Index i = part.begin; i < part.end; ++i) RunBlock(i / blocks, i % blocks * kBlock);
    });
  }

  const PoolKernels& kernels;
  MeanSizes sizes;
  ByteFormat format;
  Multiplier multiplier;
  ByteRange range;
  Buffer input;
  Buffer output;
  Index tasks;
};

}  // namespace

Support SupportsQuantizedMean(const BoundNode& node, Isa /*isa*/) {
  if (!node.Input(0).quantized() || !node.Output().quantized())
    return Support::No("it has no scales");
  const std::optional<MeanSizes> sizes = SizesOf(node);
  if (!sizes || sizes->reduced == 1) return Support::No("the reduced axes are not one run");
  return sizes->reduced < INT32_MAX / 256 ? Support::Yes() : Support::No("the sums may overflow");
}

void BuildQuantizedMean(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Operand& input = node.Input(0);
  const Operand& output = node.Output();
  const MeanSizes sizes = *SizesOf(node);
  builder.AddStep(node, MeanStep{.kernels = SimdKernels<PoolKernels>(planner.isa()),
                                 .sizes = sizes,
                                 .format = FormatOf(input),
                                 .multiplier = MeanMultiplier(input, output, sizes.reduced),
                                 .range = ByteRangeOf(output.zero_point(), RangeOf(output.dtype)),
                                 .input = builder.Read(input),
                                 .output = builder.Write(output),
                                 .tasks = TaskCount(0.15 * input.elements(), builder.threads())});
}

}  // namespace circlet::cpu
