// ARG_MAX and ARG_MIN.

#include <algorithm>

#include "backends/cpu/kernels/arg_extreme.h"
#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/general.h"
#include "backends/cpu/ops/lines.h"
#include "ops/math/reduction.h"

namespace circlet::cpu::general {
namespace {

// Lines that are searched together.
constexpr Index kBlock = 64;
// Dense lines up to this long, such as the classes of a pixel, are transposed: that costs less than
// comparing the lanes of each. No vector is longer.
constexpr Index kShortLine = 32;

struct ArgExtremeStep {
  void SearchRows(const std::byte* rows, Index count, int32_t* places) const {
    const Index length = lines.length, row_bytes = length * size;
    if (length > kShortLine) {
      for (Index i = 0; i < count; ++i)
        places[i] = kernels.in_row(rows + i * row_bytes, length, least);
      return;
    }
    alignas(kAlignment) std::byte columns[kShortLine * kBlock * sizeof(float)];
    copy({size, {length, size, kBlock * size}, {count, row_bytes, size}}, rows, columns);
    kernels.in_columns(columns, length, kBlock, count, least, places);
  }

  // `count` neighbouring lines from input element `from` on give the outputs from `to` on.
  void Search(Index from, Index to, Index count) const {
    for (Index i = 0; i < count; i += kBlock) {
      const Index block = std::min(kBlock, count - i);
      int32_t places[kBlock];
      if (lines.inner == 1) {
        SearchRows(input.data() + (from + i * lines.length) * size, block, places);
      } else {
        kernels.in_columns(input.data() + (from + i) * size, lines.length, lines.inner, block,
                           least, places);
      }
      if (wide) {
        std::copy_n(places, block, output.data<int64_t>() + to + i);
      } else {
        std::copy_n(places, block, output.data<int32_t>() + to + i);
      }
    }
  }

  void operator()(StepContext& context) const {
    tasks.Run(context, [&](Interval mine, Index) {
      if (lines.inner == 1) return Search(mine.begin * lines.length, mine.begin, mine.size());
      lines.ForEachRun(mine, [&](Index from, Index to, Index run) { Search(from, to, run); });
    });
  }

  ArgKernels::Typed kernels;
  decltype(CopyKernels::copy) copy;
  Lines lines;
  Index size;  // Of an input element.
  bool least, wide;
  Buffer input, output;
  Tasks tasks;
};

void BuildArgExtreme(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Operand& input = node.Input(0);
  const Shape& shape = input.shape;
  const int axis = shape.Axis(node.Int(1));
  const Lines lines = {shape.Product(0, axis), shape[axis], shape.Product(axis + 1, shape.rank())};
  AddStep(builder, "arg_extreme", node,
          ArgExtremeStep{.kernels = SimdKernels<ArgKernels>(planner.isa())[input.dtype],
                         .copy = SimdKernels<CopyKernels>(planner.isa()).copy,
                         .lines = lines,
                         .size = static_cast<Index>(ElementSize(input.dtype)),
                         .least = node.Is<ArgMin>(),
                         .wide = node.Output().dtype == DataType::kInt64,
                         .input = builder.Read(input),
                         .output = builder.Write(node.Output()),
                         .tasks = {builder, lines.count(), 1 + lines.length / 2.0}});
}

}  // namespace

void RegisterArgExtremes(KernelRegistry& registry) {
  constexpr TypeSet kTypes = {DataType::kFloat32, kQuantizedTypes, DataType::kInt32};
  registry.Add<ArgMax, BuildArgExtreme>(kTypes);
  registry.Add<ArgMin, BuildArgExtreme>(kTypes);
}

}  // namespace circlet::cpu::general
