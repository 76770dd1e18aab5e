#include "ops/math/normalization.h"

#include "backends/ref/dispatch.h"
#include "backends/ref/math/rows.h"
#include "backends/ref/registry.h"
#include "base/work_meter.h"
#include "ops/math/fixed_math.h"
#include "ops/math/quantized_binary.h"

namespace circlet::ref {
namespace {

float SumOfSquares(std::span<const float> values) {
  float sum = 0;
  for (const float x : values) sum += x * x;
  return sum;
}

template <typename T>
void QuantizedL2Row(std::span<const T> x, int32_t zero_point, ScaledOutput output, T* y) {
  int64_t sum = 0;
  for (const T value : x) sum += (value - zero_point) * (value - zero_point);
  int halvings = 0;
  for (; sum > INT32_MAX; sum /= 4) ++halvings;
  output.multiplier = InverseSqrt(static_cast<int32_t>(sum));
  // The output's 128 steps to 1 go into the shift for int8 and into the value for uint8, which
  // round differently.
  output.multiplier.shift += (std::is_signed_v<T> ? 7 : 0) - halvings;
  const int32_t factor = std::is_signed_v<T> ? 1 : 128;
  for (size_t i = 0; i < x.size(); ++i) y[i] = static_cast<T>(output((x[i] - zero_point) * factor));
}

void BuildL2Normalization(const L2Normalization& op, const BoundNode& node, PlanBuilder& builder) {
  const Operand& input = node.Input(0);
  if (input.dtype == DataType::kFloat32) {
    return MapRows<float>(
        node, builder, [range = FloatRange(op.activation)](std::span<const float> x, float* y) {
          const float norm = std::max(std::sqrt(SumOfSquares(x)), L2Normalization::kLeastNorm);
          for (size_t i = 0; i < x.size(); ++i) y[i] = range.Clamp(x[i] / norm);
        });
  }
  const ScaledOutput output = {
      {}, node.Output().zero_point(), QuantizedRange(op.activation, node.Output())};
  Dispatch<int8_t, uint8_t>(input.dtype, [&]<typename T>(T) {
    MapRows<T>(node, builder,
               [output, zero_point = input.zero_point()](std::span<const T> x, T* y) {
                 QuantizedL2Row(x, zero_point, output, y);
               });
  });
}

void BuildLocalResponseNormalization(const LocalResponseNormalization& op, const BoundNode& node,
                                     PlanBuilder& builder) {
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=, shape = node.Output().shape](StepContext&) {
    const float* x = input.data<float>();
    for (int64_t i = 0; i < shape.elements(); ++i) {
      const int64_t channel = i % shape.back();
      const int64_t before = std::min<int64_t>(op.radius, channel);
      const int64_t after = std::min<int64_t>(op.radius, shape.back() - 1 - channel);
      CountWork(before + after);
      const float sum = SumOfSquares({x + i - before, x + i + after + 1});
      output.data<float>()[i] = x[i] * std::pow(op.bias + op.alpha * sum, -op.beta);
    }
  });
}

// An operand with a value for each channel, or one for all. If it is absent, they are 0.
class ChannelValues {
 public:
  ChannelValues(const Operand* operand, PlanBuilder& builder)
      : values_(builder.Read(operand)), step_(operand != nullptr && operand->elements() != 1) {}
  float operator[](int64_t channel) const {
    return values_ ? values_.data<float>()[channel * step_] : 0;
  }

 private:
  Buffer values_;
  int64_t step_;
};

struct Moments {
  double mean = 0;
  double variance = 0;
};

// A tensor as [outer, channels, inner].
struct ChannelLayout {
  int64_t outer;
  int64_t channels;
  int64_t inner;

  int64_t elements() const { return outer * channels * inner; }

  template <typename Visit>
  void ForEach(int64_t channel, const Visit& visit) const {
    for (int64_t o = 0; o < outer; ++o) {
      for (int64_t i = 0; i < inner; ++i) visit((o * channels + channel) * inner + i);
    }
  }

  Moments MomentsOf(const float* x, int64_t channel) const {
    Moments moments;
    const auto count = static_cast<double>(outer * inner);
    ForEach(channel, [&](int64_t i) { moments.mean += x[i]; });
    moments.mean /= count;
    ForEach(channel,
            [&](int64_t i) { moments.variance += (x[i] - moments.mean) * (x[i] - moments.mean); });
    moments.variance /= count;
    return moments;
  }
};

// What INSTANCE_NORM and FusedBatchNormV3 do with a channel once they have its moments.
struct Standardization {
  ChannelLayout layout;
  ChannelValues gamma;
  ChannelValues beta;
  float epsilon;
  Range<float> range;

  void Apply(const float* x, int64_t channel, Moments moments, float* y) const {
    const double factor = gamma[channel] / std::sqrt(moments.variance + epsilon);
    layout.ForEach(channel, [&](int64_t i) {
      y[i] = range.Clamp(static_cast<float>((x[i] - moments.mean) * factor + beta[channel]));
    });
  }
};

ChannelLayout LayoutOf(const Shape& shape, int first_axis, int channel_axis) {
  return {shape.Product(first_axis, channel_axis), shape[channel_axis],
          shape.Product(channel_axis + 1, shape.rank())};
}

void BuildInstanceNorm(const InstanceNorm& op, const BoundNode& node, PlanBuilder& builder) {
  const Shape& shape = node.Input(0).shape;
  const Standardization norm = {LayoutOf(shape, 1, shape.rank() == 3 ? 1 : 3),
                                {&node.Input(1), builder},
                                {&node.Input(2), builder},
                                op.Epsilon(),
                                FloatRange(op.activation)};
  MapRuns<float>(norm.layout.elements(), node, builder, [norm](std::span<const float> x, float* y) {
    for (int64_t c = 0; c < norm.layout.channels; ++c)
      norm.Apply(x.data(), c, norm.layout.MomentsOf(x.data(), c), y);
  });
}

void BuildFusedBatchNorm(const FusedBatchNorm& op, const BoundNode& node, PlanBuilder& builder) {
  const Standardization norm = {LayoutOf(node.Input(0).shape, 0, op.ChannelAxis()),
                                {&node.Input(1), builder},
                                {&node.Input(2), builder},
                                op.epsilon,
                                FloatRange(Activation::kNone)};
  const bool training = op.is_training;
  const ChannelValues mean(training ? nullptr : &node.Input(3), builder);
  const ChannelValues variance(training ? nullptr : &node.Input(4), builder);
  for (int i = 1; i < node.output_count(); ++i) builder.Write(node.Output(i));  // All empty.
  MapRuns<float>(norm.layout.elements(), node, builder, [=](std::span<const float> x, float* y) {
    for (int64_t c = 0; c < norm.layout.channels; ++c) {
      norm.Apply(x.data(), c,
                 training ? norm.layout.MomentsOf(x.data(), c) : Moments{mean[c], variance[c]}, y);
    }
  });
}

void BuildRmsNorm(const RmsNorm& op, const BoundNode& node, PlanBuilder& builder) {
  const ChannelValues gamma(&node.Input(1), builder);
  const ChannelValues beta(node.OptionalInput(2), builder);
  MapRows<float>(node, builder, [=, epsilon = op.Epsilon()](std::span<const float> x, float* y) {
    double sum = 0;
    for (const double value : x) sum += value * value;
    const double rms = std::sqrt(sum / static_cast<double>(x.size()) + epsilon);
    for (int64_t i = 0; i < std::ssize(x); ++i)
      y[i] = static_cast<float>(gamma[i] * (x[i] / rms) + beta[i]);
  });
}

void BuildHadamardRotation(const HadamardRotation& op, const BoundNode& node,
                           PlanBuilder& builder) {
  MapRuns<float>(op.hadamard_size, node, builder,
                 [signs = op.signs](std::span<const float> x, float* y) {
                   const size_t size = x.size();
                   for (size_t i = 0; i < size; ++i)
                     y[i] = signs.empty() ? x[i] : x[i] * static_cast<float>(signs[i]);
                   for (size_t bit = 1; bit < size; bit *= 2) {
                     for (size_t i = 0; i < size; ++i) {
                       if ((i & bit) != 0) continue;
                       const float difference = y[i] - y[i + bit];
                       y[i] += y[i + bit];
                       y[i + bit] = difference;
                     }
                   }
                   const float root = std::sqrt(static_cast<float>(size));
                   for (size_t i = 0; i < size; ++i) y[i] /= root;
                 });
}

}  // namespace

void RegisterNormalizationKernels(KernelRegistry& registry) {
  registry.Add<L2Normalization, BuildL2Normalization>(L2Normalization::kTypes);
  registry.Add<LocalResponseNormalization, BuildLocalResponseNormalization>(
      LocalResponseNormalization::kTypes);
  registry.Add<InstanceNorm, BuildInstanceNorm>(InstanceNorm::kTypes);
  registry.Add<FusedBatchNorm, BuildFusedBatchNorm>(FusedBatchNorm::kTypes);
  registry.Add<RmsNorm, BuildRmsNorm>(RmsNorm::kTypes);
  registry.Add<HadamardRotation, BuildHadamardRotation>(HadamardRotation::kTypes);
}

}  // namespace circlet::ref
