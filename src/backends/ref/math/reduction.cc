#include "ops/math/reduction.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/ref/dispatch.h"
#include "backends/ref/math/arithmetic.h"
#include "backends/ref/math/broadcast.h"
#include "backends/ref/registry.h"
#include "ops/math/conversion.h"
#include "ops/math/quantized_binary.h"

namespace circlet::ref {
namespace {

// Pairs each input element with the output that it goes into.
BroadcastWalk ReductionWalk(const BoundNode& node) {
  const Shape& input = node.Input(0).shape;
  const std::array<bool, kMaxRank> reduced = ReducedAxes(node);
  Shape kept = input;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (reduced[axis]) kept = kept.With(axis, 1);
  }
  return {input, {kept}};
}

// Each output is finish(total), where total = add(total, x) over its inputs in their stored order.
template <typename T, typename Total, typename Add, typename Finish>
void Reduce(const BoundNode& node, PlanBuilder& builder, Total initial, Add add, Finish finish) {
  const int64_t count = node.Output().elements();
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  const Buffer scratch = builder.Scratch(count * sizeof(Total));
  builder.AddStep(node, [=, walk = ReductionWalk(node)](StepContext&) {
    Total* totals = scratch.data<Total>();
    std::fill_n(totals, count, initial);
    walk.ForEachRow([&](BroadcastWalk::Row row) {
      const T* x = input.data<T>() + row.start;
      for (int64_t i = 0; i < row.length; ++i) {
        Total& total = totals[row.Index(0, i)];
        total = add(total, x[i]);
      }
    });
    for (int64_t i = 0; i < count; ++i) output.data<T>()[i] = static_cast<T>(finish(totals[i]));
  });
}

constexpr auto kAsItIs = [](auto total) { return total; };
constexpr auto kAddWide = [](int64_t sum, int64_t x) { return kPlus(sum, x); };

template <typename Body>
void DispatchNumbers(const BoundNode& node, const Body& body) {
  Dispatch<float, int8_t, uint8_t, int16_t, int32_t, int64_t>(node.Input(0).dtype, body);
}

// MEAN is the sum divided by `divisor`; for SUM that is 1.
void BuildDividedSum(int64_t divisor, const BoundNode& node, PlanBuilder& builder) {
  const Operand& input = node.Input(0);
  if (input.dtype == DataType::kFloat32) {
    return Reduce<float>(node, builder, 0.0f, kPlus,
                         [divisor](float sum) { return sum / static_cast<float>(divisor); });
  }
  const bool quantized = IsQuantized(node);
  const Operand& result = node.Output();
  const ScaledOutput output = {quantized ? MeanMultiplier(input, result, divisor) : Multiplier{},
                               result.zero_point(), RangeOf(result.dtype)};
  const int64_t offset = quantized ? input.zero_point() * ReducedCount(node) : 0;
  const auto finish = [=](int64_t sum) -> int64_t {
    if (!quantized) return sum / std::max<int64_t>(divisor, 1);
    if (sum == static_cast<int32_t>(sum)) return output(static_cast<int32_t>(sum));
    // Only long int16 sums need more than 32 bits.
    const double real = std::ldexp(static_cast<double>(sum) * output.multiplier.mantissa,
                                   output.multiplier.shift - 31);
    return RoundToRange(static_cast<float>(real), output.zero_point, output.range);
  };
  Dispatch<int8_t, uint8_t, int16_t, int32_t, int64_t>(
      input.dtype, [&]<typename T>(T) { Reduce<T>(node, builder, -offset, kAddWide, finish); });
}

void BuildMean(const BoundNode& node, PlanBuilder& builder) {
  BuildDividedSum(ReducedCount(node), node, builder);
}

// TFLite's reference kernel misreads int8, so this follows its standard one, which scales in float.
void BuildInt8Sum(const BoundNode& node, PlanBuilder& builder) {
  const Operand& input = node.Input(0);
  const float scale = input.scale() / node.Output().scale();
  const float bias =
      static_cast<float>(-input.zero_point()) * scale * static_cast<float>(ReducedCount(node));
  const auto finish = [scale, bias, zero_point = node.Output().zero_point()](int64_t sum) {
    return RoundToRange(static_cast<float>(sum) * scale + bias, zero_point, {INT8_MIN, INT8_MAX});
  };
  Reduce<int8_t>(node, builder, int64_t{0}, kAddWide, finish);
}

void BuildSum(const BoundNode& node, PlanBuilder& builder) {
  if (node.Input(0).dtype == DataType::kInt8 && IsQuantized(node))
    return BuildInt8Sum(node, builder);
  BuildDividedSum(1, node, builder);
}

void BuildQuantizedProduct(const BoundNode& node, PlanBuilder& builder) {
  struct Product {
    int32_t value;
    bool started;
  };
  const Operand& input = node.Input(0);
  const Operand& result = node.Output();
  const ScaledOutput output = {ProductMultiplier(input, result, ReducedCount(node)),
                               result.zero_point(), RangeOf(result.dtype)};
  const int32_t one = QuantizeValue(1, result.scale(), output.zero_point, output.range);
  const auto multiply = [output, zero_point = input.zero_point()](Product product, int32_t x) {
    const int32_t factor = x - zero_point;
    return Product{
        product.started ? RescaleWide(int64_t{product.value} * factor, output.multiplier) : factor,
        true};
  };
  const auto finish = [output, one](Product product) {
    return product.started ? output.Store(RescaleWide(product.value, output.multiplier)) : one;
  };
  Dispatch<int8_t, uint8_t, int16_t>(
      input.dtype, [&]<typename T>(T) { Reduce<T>(node, builder, Product{}, multiply, finish); });
}

void BuildProduct(const BoundNode& node, PlanBuilder& builder) {
  if (IsQuantized(node)) return BuildQuantizedProduct(node, builder);
  DispatchNumbers(node, [&]<typename T>(T) {
    // In float32, a product can overflow on the way to an ordinary result.
    using Total = std::conditional_t<std::is_integral_v<T>, T, double>;
    Reduce<T>(
        node, builder, Total{1}, [](Total product, Total x) { return kTimes(product, x); },
        kAsItIs);
  });
}

// Nothing at all reduces to the type's last finite value.
template <bool kLargest>
void BuildExtreme(const BoundNode& node, PlanBuilder& builder) {
  DispatchNumbers(node, [&]<typename T>(T) {
    using Limits = std::numeric_limits<T>;
    T initial = kLargest ? Limits::lowest() : Limits::max();
    if (Limits::has_infinity && ReducedCount(node) > 0)
      initial = kLargest ? -Limits::infinity() : Limits::infinity();
    Reduce<T>(
        node, builder, initial,
        [](T best, T x) { return kLargest ? kLarger(x, best) : kSmaller(x, best); }, kAsItIs);
  });
}

void BuildAny(const BoundNode& node, PlanBuilder& builder) {
  Reduce<uint8_t>(
      node, builder, false, [](bool any, uint8_t x) { return any || x != 0; }, kAsItIs);
}

void BuildAll(const BoundNode& node, PlanBuilder& builder) {
  Reduce<uint8_t>(
      node, builder, true, [](bool all, uint8_t x) { return all && x != 0; }, kAsItIs);
}

// The lines of input 0 along the axis in input 1.
struct Lines {
  explicit Lines(const BoundNode& node) {
    const Shape& shape = node.Input(0).shape;
    const int axis = shape.Axis(node.Int(1));
    length = shape[axis];
    stride = shape.Product(axis + 1, shape.rank());
    count = shape.Product(0, axis) * stride;
  }
  int64_t Start(int64_t line) const { return line / stride * length * stride + line % stride; }

  int64_t count;
  int64_t length;
  int64_t stride;
};

void BuildArgExtreme(const BoundNode& node, PlanBuilder& builder) {
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  const bool largest = node.Is<ArgMax>();
  const bool is_bool = node.Input(0).dtype == DataType::kBool;
  const bool wide = node.Output().dtype == DataType::kInt64;
  DispatchNumbers(node, [&]<typename T>(T) {
    builder.AddStep(node, [=, lines = Lines(node)](StepContext&) {
      for (int64_t line = 0; line < lines.count; ++line) {
        const T* x = input.data<T>() + lines.Start(line);
        const auto at = [&](int64_t i) {
          return is_bool ? static_cast<T>(x[i * lines.stride] != 0) : x[i * lines.stride];
        };
        int32_t best = 0;
        for (int32_t i = 1; i < lines.length && !std::isnan(at(best)); ++i) {
          if (!(largest ? at(i) <= at(best) : at(i) >= at(best))) best = i;
        }
        if (wide) {
          output.data<int64_t>()[line] = best;
        } else {
          output.data<int32_t>()[line] = best;
        }
      }
    });
  });
}

void BuildCumsum(const Cumsum& op, const BoundNode& node, PlanBuilder& builder) {
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  builder.AllowInPlace(output, input);
  Dispatch<float, int32_t, int64_t>(node.Input(0).dtype, [&]<typename T>(T) {
    builder.AddStep(node, [=, lines = Lines(node)](StepContext&) {
      for (int64_t line = 0; line < lines.count; ++line) {
        const int64_t start = lines.Start(line);
        T sum = 0;
        for (int64_t i = 0; i < lines.length; ++i) {
          const int64_t at = start + (op.reverse ? lines.length - 1 - i : i) * lines.stride;
          const T before = sum;
          sum = kPlus(sum, input.data<T>()[at]);
          output.data<T>()[at] = op.exclusive ? before : sum;
        }
      }
    });
  });
}

}  // namespace

void RegisterReductionKernels(KernelRegistry& registry) {
  registry.Add<Mean, BuildMean>(Mean::kTypes);
  registry.Add<Sum, BuildSum>(Sum::kTypes);
  registry.Add<ReduceProd, BuildProduct>(ReduceProd::kTypes);
  registry.Add<ReduceMax, BuildExtreme<true>>(ReduceMax::kTypes);
  registry.Add<ReduceMin, BuildExtreme<false>>(ReduceMin::kTypes);
  registry.Add<ReduceAny, BuildAny>(ReduceAny::kTypes);
  registry.Add<ReduceAll, BuildAll>(ReduceAll::kTypes);
  registry.Add<CustomAll, BuildAll>(CustomAll::kTypes);
  registry.Add<ArgMax, BuildArgExtreme>(ArgMax::kTypes);
  registry.Add<ArgMin, BuildArgExtreme>(ArgMin::kTypes);
  registry.Add<Cumsum, BuildCumsum>(Cumsum::kTypes);
}

}  // namespace circlet::ref
