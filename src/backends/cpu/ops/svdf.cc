// SVDF in float32 and in int8.

#include <algorithm>

#include "backends/cpu/kernels/float_row.h"
#include "backends/cpu/kernels/integer_sum.h"
#include "backends/cpu/kernels/matrix_vector.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/general.h"
#include "ops/sequence/rnn.h"

namespace circlet::cpu::general {
namespace {

// The sizes and the tensors of a node.
struct Filters {
  Filters(const Svdf& op, const BoundNode& node, PlanBuilder& builder)
      : batches(node.Input(0).shape[0]),
        width(node.Input(0).shape[1]),
        count(node.Input(2).shape[0]),
        memory(node.Input(2).shape[1]),
        rank(op.rank),
        units(count / rank),
        input(builder.Read(node.Input(0))),
        feature_weights(builder.Read(node.Input(1))),
        time_weights(builder.Read(node.Input(2))),
        bias(builder.Read(node.OptionalInput(3))),
        state(builder.Update(node.Input(4))),
        output(builder.Write(node.Output())),
        scratch(builder.Scratch((count + integer::kSpareTotals) * sizeof(int32_t))) {}

  // Drops the oldest value of each filter and appends its feature. Returns the batch's state.
  template <typename T, typename Feature>
  const T* Remember(Index batch, const Feature* features) const {
    T* const history = state.data<T>() + batch * count * memory;
    std::copy(history + 1, history + count * memory, history);
    for (Index i = 0; i < count; ++i) history[(i + 1) * memory - 1] = static_cast<T>(features[i]);
    return history;
  }

  Index batches, width, count, memory, rank, units;
  Buffer input, feature_weights, time_weights, bias, state, output, scratch;
};

StepFunction FloatStep(const Svdf& op, const Filters& f, Isa isa) {
  const auto dot_rows = SimdKernels<RowKernels>(isa).dot_rows;
  return [f, dot_rows, range = FloatRange(op.activation)](StepContext&) {
    auto* const features = f.scratch.data<float>();
    const Index length = f.rank * f.memory;  // A unit's filters are adjacent.
    for (Index batch = 0; batch < f.batches; ++batch) {
      dot_rows({f.feature_weights.data<float>(), features, f.count, f.width}, f.width,
               f.input.data<float>() + batch * f.width);
      const auto* history = f.Remember<float>(batch, features);
      float* const out = f.output.data<float>() + batch * f.units;
      for (Index unit = 0; unit < f.units; ++unit) {
        dot_rows({history + unit * length, out + unit, 1, length}, length,
                 f.time_weights.data<float>() + unit * length);
        out[unit] = range.Clamp(f.bias ? out[unit] + f.bias.data<float>()[unit] : out[unit]);
      }
    }
  };
}

StepFunction IntegerStep(const BoundNode& node, const Filters& f, Planner& planner) {
  const hybrid::IntegerFormat format = DotKernels<hybrid::VectorKernels>(planner.isa()).int8;
  const auto* kernels = &SimdKernels<integer::SumKernels>(planner.isa());
  const Buffer row =
      planner.builder().Scratch(RoundUp(f.width, hybrid::kPreparedGranule) * sizeof(int16_t));
  const int input_zero = node.Input(0).zero_point(), output_zero = node.Output().zero_point();
  const Range<int32_t> range = QuantizedRange(node.As<Svdf>()->activation, node.Output());
  const Multiplier to_state = Svdf::FeatureMultiplier(node),
                   to_output = Svdf::OutputMultiplier(node);
  return [=](StepContext&) {
    constexpr Range<int32_t> kWord = {INT16_MIN, INT16_MAX};
    auto* const sums = f.scratch.data<int32_t>();
    for (Index batch = 0; batch < f.batches; ++batch) {
      format.prepare(f.input.data<uint8_t>() + batch * f.width, f.width, {true, input_zero},
                     row.data<int16_t>());
      format.multiply({.weights = f.feature_weights.data(),
                       .depth = f.width,
                       .columns = {0, f.count},
                       .row = row.data(),
                       .sums = sums});
      kernels->rescale(sums, f.count, 0, to_state, 0, kWord);
      kernels->dot_rows(f.Remember<int16_t>(batch, sums), f.time_weights.data<int16_t>(), f.units,
                        f.rank * f.memory, sums);
      if (f.bias) std::transform(sums, sums + f.units, f.bias.data<int32_t>(), sums, WrappingAdd);
      // The reference adds the zero point modulo 2^32.
      kernels->rescale(sums, f.units, 0, to_output, 0, {INT32_MIN, INT32_MAX});
      for (Index unit = 0; unit < f.units; ++unit)
        sums[unit] = WrappingAdd(sums[unit], output_zero);
      kernels->typed.int8.store(sums, f.units, range, f.output.data<int8_t>() + batch * f.units);
    }
  };
}

Support SupportsSvdf(const BoundNode& node, Isa) {
  const Svdf& op = *node.As<Svdf>();
  if (!node.Input(4).is_variable || node.output_count() != 1 || node.Input(0).is_variable) {
    return Support::No("its state is not a variable of its own");
  }
  if (node.Input(0).dtype == DataType::kInt8) return Support::Yes();
  const bool plain = op.activation == Activation::kNone || op.activation == Activation::kRelu ||
                     op.activation == Activation::kRelu6;
  return plain && node.Input(1).dtype == DataType::kFloat32 &&
                 node.Input(2).dtype == DataType::kFloat32
             ? Support::Yes()
             : Support::No("it has quantized weights or an unusual activation");
}

void BuildSvdf(const Svdf& op, const BoundNode& node, Planner& planner) {
  const Filters filters(op, node, planner.builder());
  planner.builder().AddStep(node, node.Input(0).dtype == DataType::kInt8
                                      ? IntegerStep(node, filters, planner)
                                      : FloatStep(op, filters, planner.isa()));
}

}  // namespace

void RegisterSvdf(KernelRegistry& registry) {
  registry.Add<Svdf, BuildSvdf>({DataType::kFloat32, DataType::kInt8}, SupportsSvdf);
}

}  // namespace circlet::cpu::general
