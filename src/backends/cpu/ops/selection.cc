// TOPK_V2 and the post-processing of detectors, which keep a few of many scores.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <type_traits>

#include "backend_api/detector.h"
#include "backends/cpu/kernels/arg_extreme.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/general.h"
#include "ops/tensor/search.h"

namespace circlet::cpu::general {
namespace {

// A value and its index as one integer, which is larger for the element that comes out first.
template <typename T>
int64_t Ranked(T value, Index index) {
  int32_t key = 0;
  if constexpr (std::is_integral_v<T>) {
    key = value;
  } else {
    const auto magnitude = std::bit_cast<int32_t>(std::abs(value));
    key = std::isnan(value) ? INT32_MAX : value < 0 ? -magnitude : magnitude;
  }
  return int64_t{key} * (int64_t{1} << 32) + (INT32_MAX - index);
}

Index IndexOf(int64_t ranked) { return INT32_MAX - (ranked & INT32_MAX); }

// Leaves the k best of a row at the front of `best`, in order. Only elements above the worst of the
// k best so far are looked at one by one, and in a row without order those are few.
template <typename T>
void SelectRow(const ArgKernels::Typed& kernels, const T* row, Index length, Index k,
               int64_t* best) {
  constexpr Index kLongestInsertion = 32;
  const std::greater<> first;
  for (Index i = 0; i < k; ++i) best[i] = Ranked(row[i], i);
  const auto next = [&](Index from) {
    return kernels.next_above(row, from, length, row + IndexOf(best[k - 1]));
  };
  if (k <= kLongestInsertion) {
    std::sort(best, best + k, first);
    for (Index i = next(k); i < length; i = next(i + 1)) {
      const int64_t ranked = Ranked(row[i], i);
      Index at = k - 1;
      for (; at > 0 && best[at - 1] < ranked; --at) best[at] = best[at - 1];
      best[at] = ranked;
    }
    return;
  }
  Index count = k;  // Up to 2 k.
  const auto cut = [&] {
    std::nth_element(best, best + k - 1, best + count, first);
    count = k;
  };
  cut();
  for (Index i = next(k); i < length; i = next(i + 1)) {
    best[count++] = Ranked(row[i], i);
    if (count == 2 * k) cut();
  }
  cut();
  std::sort(best, best + k, first);
}

template <typename T>
void BuildTopK(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const ArgKernels::Typed kernels = SimdKernels<ArgKernels>(planner.isa())[node.Input(0).dtype];
  const Index length = node.Input(0).shape.back(), k = node.Output().shape.back();
  const Tasks tasks(builder, node.Output().elements() / k, length / 4.0 + 100.0 * k);
  const TaskScratch scratch(builder, tasks.size(), std::min(2 * k, length) * sizeof(int64_t));
  const Buffer input = builder.Read(node.Input(0));
  const Buffer values = builder.Write(node.Output(0));
  const Buffer indices = builder.Write(node.Output(1));
  AddStep(builder, "top_k", node, [=](StepContext& context) {
    tasks.Run(context, [&](Interval rows, Index task) {
      auto* const best = scratch.For<int64_t>(task);
      for (Index row = rows.begin; row < rows.end; ++row) {
        const T* x = input.data<T>() + row * length;
        SelectRow(kernels, x, length, k, best);
        for (Index i = 0; i < k; ++i) {
          values.data<T>()[row * k + i] = x[IndexOf(best[i])];
          indices.data<int32_t>()[row * k + i] = static_cast<int32_t>(IndexOf(best[i]));
        }
      }
    });
  });
}

Support SupportsTopK(const BoundNode& node, Isa) {
  return node.Output(1).dtype == DataType::kInt32 ? Support::Yes()
                                                  : Support::No("the indices are not int32");
}

void BuildDetection(const DetectionPostProcess& op, const BoundNode& node, Planner& planner) {
  const ArgKernels::Typed& kernels = SimdKernels<ArgKernels>(planner.isa())[node.Input(1).dtype];
  AddDetectorStep(op, node, kernels.row_maxima, planner.builder());
}

}  // namespace

void RegisterSelection(KernelRegistry& registry) {
  registry.Add<TopKV2, BuildTopK<float>>(DataType::kFloat32, SupportsTopK);
  registry.Add<TopKV2, BuildTopK<int32_t>>(DataType::kInt32, SupportsTopK);
  registry.Add<TopKV2, BuildTopK<int16_t>>(DataType::kInt16, SupportsTopK);
  registry.Add<TopKV2, BuildTopK<int8_t>>(DataType::kInt8, SupportsTopK);
  registry.Add<TopKV2, BuildTopK<uint8_t>>(DataType::kUint8, SupportsTopK);
  registry.Add<DetectionPostProcess, BuildDetection>(DetectionPostProcess::kTypes);
}

}  // namespace circlet::cpu::general
