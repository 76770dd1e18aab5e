// CUMSUM. Each line is summed in order, as on `ref`; the speed comes from doing several at once.

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/general.h"
#include "backends/cpu/ops/lines.h"
#include "ops/math/reduction.h"

namespace circlet::cpu::general {
namespace {

// Sums `lines` <= kMost lines that start `gap` apart, each along `length` elements `step` apart.
template <typename T, Index kMost, bool kExclusive, typename Count, typename Gap>
void SumLines(const T* x, T* y, Count lines, Gap gap, Index length, Index step) {
  const Index count = lines;
  T sums[kMost] = {};
  for (Index i = 0, at = 0; i < length; ++i, at += step) {
    T values[kMost];  // All are loaded before any is stored, since y may be x.
#pragma GCC unroll 4
    for (Index line = 0; line < count; ++line) values[line] = x[at + line * gap];
#pragma GCC unroll 4
    for (Index line = 0; line < count; ++line) {
      const T before = sums[line];
      sums[line] += values[line];
      y[at + line * gap] = kExclusive ? before : sums[line];
    }
  }
}

template <Index kValue>
using Fixed = std::integral_constant<Index, kValue>;

template <typename T, bool kExclusive>
void SumAll(const Lines& lines, bool reverse, Interval mine, const T* x, T* y) {
  constexpr Index kRows = 4;       // Enough to cover the latency of an addition.
  constexpr Index kColumns = 256;  // Whole cache lines, whose sums stay in L1.
  const Index length = lines.length, step = reverse ? -lines.inner : lines.inner;
  const Index start = reverse ? (length - 1) * lines.inner : 0;
  if (lines.inner > 1) {
    return lines.ForEachRun(mine, [&](Index from, Index, Index run) {
      for (Index at = from + start, left = run; left > 0; at += kColumns, left -= kColumns) {
        SumLines<T, kColumns, kExclusive>(x + at, y + at, std::min(left, kColumns), Fixed<1>(),
                                          length, step);
      }
    });
  }
  Index row = mine.begin;
  for (; row + kRows <= mine.end; row += kRows) {
    const Index at = row * length + start;
    SumLines<T, kRows, kExclusive>(x + at, y + at, Fixed<kRows>(), length, length, step);
  }
  for (; row < mine.end; ++row) {
    const Index at = row * length + start;
    SumLines<T, 1, kExclusive>(x + at, y + at, Fixed<1>(), length, length, step);
  }
}

// Integers are unsigned, so that they wrap.
template <typename T>
void BuildCumsum(const Cumsum& op, const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Shape& shape = node.Input(0).shape;
  const int axis = shape.Axis(node.Int(1));
  const Lines lines = {shape.Product(0, axis), shape[axis], shape.Product(axis + 1, shape.rank())};
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  builder.AllowInPlace(output, input);
  const Tasks tasks(builder, lines.count(), static_cast<double>(lines.length));
  const auto sum = op.exclusive ? SumAll<T, true> : SumAll<T, false>;
  AddStep(builder, "cumsum", node, [=, reverse = op.reverse](StepContext& context) {
    tasks.Run(context, [&](Interval mine, Index) {
      sum(lines, reverse, mine, input.data<T>(), output.data<T>());
    });
  });
}

}  // namespace

void RegisterCumsum(KernelRegistry& registry) {
  registry.Add<Cumsum, BuildCumsum<float>>(DataType::kFloat32);
  registry.Add<Cumsum, BuildCumsum<uint32_t>>(DataType::kInt32);
  registry.Add<Cumsum, BuildCumsum<uint64_t>>(DataType::kInt64);
}

}  // namespace circlet::cpu::general
