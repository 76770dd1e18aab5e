#include "backends/ref/dispatch.h"
#include "backends/ref/math/rows.h"
#include "backends/ref/registry.h"
#include "ops/math/conversion.h"
#include "ops/math/normalization.h"
#include "ops/math/quantized_softmax.h"

namespace circlet::ref {
namespace {

template <typename T>
T Largest(std::span<const T> row) {
  return *std::max_element(row.begin(), row.end());
}

// The row's exponents are beta * (x - peak), none of which is positive.
template <typename T>
struct Exponents {
  Exponents(std::span<const T> row, float factor)
      : beta(factor), peak(beta < 0 ? *std::min_element(row.begin(), row.end()) : Largest(row)) {
    for (const T x : row) sum += std::exp(Of(x));
  }
  float Of(T x) const { return (static_cast<float>(x) - peak) * beta; }
  float Result(T x, bool logarithm) const {
    return logarithm ? Of(x) - std::log(sum) : std::exp(Of(x)) / sum;
  }

  float beta;
  float peak;
  float sum = 0;
};

// Calls `body(In{}, Out{})` with a quantized node's types.
template <typename Body>
void DispatchQuantized(const BoundNode& node, const Body& body) {
  Dispatch<int8_t, uint8_t, int16_t>(node.Input(0).dtype, [&]<typename In>(In in) {
    if (node.Output().dtype == DataType::kInt16) return body(in, int16_t{});
    body(in, in);
  });
}

void BuildByFormula(float beta, const BoundNode& node, PlanBuilder& builder) {
  const bool logarithm = node.Is<LogSoftmax>();
  if (node.Input(0).dtype == DataType::kFloat32) {
    return MapRows<float>(node, builder, [=](std::span<const float> x, float* y) {
      const Exponents<float> exponents(x, beta);
      for (size_t i = 0; i < x.size(); ++i) y[i] = exponents.Result(x[i], logarithm);
    });
  }
  const float step = beta * node.Input(0).scale();
  const float scale = node.Output().scale();
  const int32_t zero_point = node.Output().zero_point();
  const Range<int32_t> range = RangeOf(node.Output().dtype);
  DispatchQuantized(node, [&]<typename In, typename Out>(In, Out) {
    MapRows<In, Out>(node, builder, [=](std::span<const In> x, Out* y) {
      const Exponents<In> exponents(x, step);
      for (size_t i = 0; i < x.size(); ++i) {
        y[i] = static_cast<Out>(
            QuantizeValue(exponents.Result(x[i], logarithm), scale, zero_point, range));
      }
    });
  });
}

template <typename T>
int64_t SumOfExps(const Softmax8& softmax, std::span<const T> row, int largest) {
  int64_t sum = 0;
  for (const T x : row) sum += Softmax8::Term(softmax.exps[largest - x]);
  return sum;
}

template <typename In, typename Out>
void Softmax8Row(const Softmax8& softmax, std::span<const In> x, Out* y) {
  using Limits = std::numeric_limits<Out>;
  const int largest = Largest(x);
  const Multiplier normalizer =
      Softmax8::Normalizer(SumOfExps(softmax, x, largest), sizeof(Out) * 8);
  for (size_t i = 0; i < x.size(); ++i) {
    const int32_t steps = Rescale(softmax.exps[largest - x[i]], normalizer);
    y[i] = static_cast<Out>(std::min<int32_t>(Limits::min() + steps, Limits::max()));
  }
}

void BuildSoftmax(const Softmax& op, const BoundNode& node, PlanBuilder& builder) {
  if (!HasFixedPointSoftmax(node)) return BuildByFormula(op.beta, node, builder);
  const float scale = node.Input(0).scale();
  DispatchQuantized(node, [&]<typename In, typename Out>(In, Out) {
    if constexpr (std::is_same_v<In, int16_t>) {
      MapRows<In>(node, builder,
                  [softmax = Softmax16(op.beta, scale)](std::span<const In> x, In* y) {
                    softmax.Row(x, y);
                  });
    } else {
      MapRows<In, Out>(node, builder,
                       [softmax = Softmax8(op.beta, scale)](std::span<const In> x, Out* y) {
                         Softmax8Row(softmax, x, y);
                       });
    }
  });
}

void BuildLogSoftmax(const BoundNode& node, PlanBuilder& builder) {
  if (!HasFixedPointSoftmax(node)) return BuildByFormula(1, node, builder);
  const LogSoftmax8 op(node.Input(0).scale());
  Dispatch<int8_t, uint8_t>(node.Input(0).dtype, [&]<typename T>(T) {
    MapRows<T>(node, builder, [op](std::span<const T> x, T* y) {
      const int largest = Largest(x);
      const int32_t log_of_sum = LogSoftmax8::LogOfSum(SumOfExps(op.softmax, x, largest));
      for (size_t i = 0; i < x.size(); ++i) {
        y[i] = static_cast<T>(std::numeric_limits<T>::max() -
                              op.StepsBelowZero(largest - x[i], log_of_sum));
      }
    });
  });
}

}  // namespace

void RegisterSoftmaxKernels(KernelRegistry& registry) {
  registry.Add<Softmax, BuildSoftmax>(Softmax::kTypes);
  registry.Add<LogSoftmax, BuildLogSoftmax>(LogSoftmax::kTypes);
}

}  // namespace circlet::ref
