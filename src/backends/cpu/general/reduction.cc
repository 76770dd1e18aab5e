// Float reductions, ARG_MAX and ARG_MIN.

#include "ops/math/reduction.h"

#include <algorithm>
#include <functional>

#include "backends/cpu/dispatch.h"
#include "backends/cpu/general/kernels.h"
#include "backends/cpu/general/lines.h"
#include "backends/cpu/general/row_kernels.h"
#include "backends/cpu/general/tasks.h"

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
  const std::vector<Lines> all = PassesOf(node);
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

// A better value turns up rarely in a long line, so the branch is well predicted.
template <typename T, typename Better>
int32_t FindExtreme(const void* data, Index first, Index length, Index stride) {
  const T* x = static_cast<const T*>(data) + first;
  T best = x[0];
  int32_t place = 0;
#pragma GCC unroll 4
  for (Index i = 1; i < length; ++i) {
    if (Better()(x[i * stride], best)) [[unlikely]] {
      best = x[i * stride];
      place = static_cast<int32_t>(i);
    }
  }
  return place;
}

// Null unless the lines are dense, at least a vector long, and of values that floats can hold.
FindInRow RowKernelFor(const BoundNode& node, const Lines& lines, Isa isa) {
  const DataType type = node.Input(0).dtype;
  if (lines.inner != 1 || lines.length < VectorBytes(isa) / 4 || type == DataType::kInt32) {
    return nullptr;
  }
  const RowKernels& kernels = SimdKernels<RowKernels>(isa);
  return type == DataType::kFloat32 ? kernels.find_float : kernels.find_quantized[type];
}

template <typename Better>
void BuildArgExtreme(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Shape& shape = node.Input(0).shape;
  const DataType type = node.Input(0).dtype;
  const auto find = type == DataType::kFloat32 ? FindExtreme<float, Better>
                    : type == DataType::kInt8  ? FindExtreme<int8_t, Better>
                    : type == DataType::kUint8 ? FindExtreme<uint8_t, Better>
                    : type == DataType::kInt16 ? FindExtreme<int16_t, Better>
                                               : FindExtreme<int32_t, Better>;
  const int axis = shape.Axis(node.Int(1));
  const Lines lines = {shape.Product(0, axis), shape[axis], shape.Product(axis + 1, shape.rank())};
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  const bool wide = node.Output().dtype == DataType::kInt64;
  const Tasks tasks(builder, lines.count(), static_cast<double>(lines.length));
  const FindInRow find_in_row = RowKernelFor(node, lines, planner.isa());
  const float sign = node.Is<ArgMax>() ? 1 : -1;
  AddStep(builder, "arg_extreme", node, [=](StepContext& context) {
    const auto store = [&](Index line, int32_t place) {
      if (wide) {
        output.data<int64_t>()[line] = place;
      } else {
        output.data<int32_t>()[line] = place;
      }
    };
    tasks.Run(context, [&](Interval mine, Index) {
      if (find_in_row != nullptr) {
        for (Index i = mine.begin; i < mine.end; ++i) {
          store(i, find_in_row(input.data(), i * lines.length, lines.length, sign));
        }
        return;
      }
      lines.ForEachRun(mine, [&](Index from, Index to, Index run) {
        for (Index i = 0; i < run; ++i) {
          store(to + i, find(input.data(), from + i, lines.length, lines.inner));
        }
      });
    });
  });
}

}  // namespace

void RegisterReductions(KernelRegistry& registry) {
  using enum DataType;
  registry.Add<Mean, BuildReduction<Reducer::kSum>>(kFloat32);
  registry.Add<Sum, BuildReduction<Reducer::kSum>>(kFloat32);
  registry.Add<ReduceProd, BuildReduction<Reducer::kProduct>>(kFloat32);
  registry.Add<ReduceMax, BuildReduction<Reducer::kMax>>(kFloat32);
  registry.Add<ReduceMin, BuildReduction<Reducer::kMin>>(kFloat32);
  registry.Add<ArgMax, BuildArgExtreme<std::greater<>>>({kFloat32, kQuantizedTypes, kInt32});
  registry.Add<ArgMin, BuildArgExtreme<std::less<>>>({kFloat32, kQuantizedTypes, kInt32});
}

}  // namespace circlet::cpu::general
