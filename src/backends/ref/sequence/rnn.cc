#include <algorithm>

#include "backends/ref/sequence/kernels.h"
#include "backends/ref/sequence/vectors.h"

namespace circlet::ref {
namespace {

void BuildOnePass(const Pass& pass, Cell cell, const BoundNode& node, PlanBuilder& builder) {
  PassRunner runner;
  runner.Add(pass, std::move(cell), builder);
  builder.AddStep(node, std::move(runner));
}

// Drops the oldest of a filter's values and appends `newest`.
template <typename T>
void Remember(T* history, int64_t memory, T newest) {
  std::copy(history + 1, history + memory, history);
  history[memory - 1] = newest;
}

Cell FloatSvdfCell(const Svdf& op, const BoundNode& node, PlanBuilder& builder) {
  const int64_t filters = node.Input(2).shape[0];
  const int64_t memory = node.Input(2).shape[1];
  const FloatMatrix feature_weights(&node.Input(1), op.asymmetric_quantize_inputs, builder);
  const FloatFactors time_weights(&node.Input(2), builder);
  const Buffer bias = builder.Read(node.OptionalInput(3));
  const Buffer scratch = builder.Scratch(filters * sizeof(float));
  return [=](const CellRows& rows) {
    auto* features = scratch.data<float>();
    auto* output = static_cast<float*>(rows.output);
    std::fill_n(features, filters, 0.0f);
    feature_weights.MultiplyAdd(static_cast<const float*>(rows.input), features);
    StartFrom(bias, filters / op.rank, output);
    for (int64_t filter = 0; filter < filters; ++filter) {
      float* history = static_cast<float*>(rows.states[0]) + filter * memory;
      Remember(history, memory, features[filter]);
      float sum = 0;
      for (int64_t i = 0; i < memory; ++i) sum += time_weights[filter * memory + i] * history[i];
      output[filter / op.rank] += sum;
    }
    for (int64_t unit = 0; unit < filters / op.rank; ++unit)
      output[unit] = Activate(op.activation, output[unit]);
  };
}

Cell IntegerSvdfCell(const Svdf& op, const BoundNode& node, PlanBuilder& builder) {
  const int64_t rank = op.rank;
  const Range<int32_t> range = QuantizedRange(op.activation, node.Output());
  const int64_t width = node.Input(0).shape[1];
  const int64_t units = node.Input(2).shape[0] / rank;
  const int64_t memory = node.Input(2).shape[1];
  const int32_t input_zero_point = node.Input(0).zero_point();
  const int32_t output_zero_point = node.Output().zero_point();
  const Multiplier to_state = Svdf::FeatureMultiplier(node);
  const Multiplier to_output = Svdf::OutputMultiplier(node);
  const Buffer feature_weights = builder.Read(node.Input(1));
  const Buffer time_weights = builder.Read(node.Input(2));
  const Buffer bias = builder.Read(node.OptionalInput(3));
  return [=](const CellRows& rows) {
    const auto* input = static_cast<const int8_t*>(rows.input);
    for (int64_t unit = 0; unit < units; ++unit) {
      int32_t sum = bias ? bias.data<int32_t>()[unit] : 0;
      for (int64_t filter = unit * rank; filter < (unit + 1) * rank; ++filter) {
        const int32_t feature =
            Dot32(feature_weights.data<int8_t>() + filter * width, input, width, input_zero_point);
        int16_t* history = static_cast<int16_t*>(rows.states[0]) + filter * memory;
        Remember(history, memory, Saturate<int16_t>(Rescale(feature, to_state)));
        sum = WrappingAdd(sum,
                          Dot32(time_weights.data<int16_t>() + filter * memory, history, memory));
      }
      static_cast<int8_t*>(rows.output)[unit] =
          static_cast<int8_t>(range.Clamp(WrappingAdd(Rescale(sum, to_output), output_zero_point)));
    }
  };
}

Cell GruCell(const GruPass& pass, PlanBuilder& builder) {
  const int64_t units = pass.units;
  const FloatMatrix weights(pass.weights, false, builder);
  const FloatMatrix recurrent_weights(pass.recurrent_weights, false, builder);
  const Buffer bias = builder.Read(pass.bias);
  const Buffer recurrent_bias = builder.Read(pass.recurrent_bias);
  const Buffer scratch = builder.Scratch(6 * units * sizeof(float));
  return [=](const CellRows& rows) {
    auto* state = static_cast<float*>(rows.states[0]);
    auto* from_input = scratch.data<float>();
    float* from_state = from_input + 3 * units;
    StartFrom(bias, 3 * units, from_input);
    StartFrom(recurrent_bias, 3 * units, from_state);
    weights.MultiplyAdd(static_cast<const float*>(rows.input), from_input);
    recurrent_weights.MultiplyAdd(state, from_state);
    for (int64_t i = 0; i < units; ++i) {
      const float update = Sigmoid(from_input[i] + from_state[i]);
      const float reset = Sigmoid(from_input[units + i] + from_state[units + i]);
      const float candidate =
          std::tanh(from_input[2 * units + i] + reset * from_state[2 * units + i]);
      state[i] = update * state[i] + (1 - update) * candidate;
    }
    std::copy_n(state, units, static_cast<float*>(rows.output));
  };
}

}  // namespace

Cell RnnCell(const Rnn& op, const RnnPass& pass, PlanBuilder& builder) {
  const int64_t units = pass.units;
  const FloatMatrix weights(pass.weights, op.asymmetric_quantize_inputs, builder);
  const FloatMatrix aux_weights(pass.aux_weights, op.asymmetric_quantize_inputs, builder);
  const FloatMatrix recurrent_weights(pass.recurrent_weights, op.asymmetric_quantize_inputs,
                                      builder);
  const Buffer bias = builder.Read(pass.bias);
  return [=](const CellRows& rows) {
    auto* state = static_cast<float*>(rows.states[0]);
    auto* output = static_cast<float*>(rows.output);
    StartFrom(bias, units, output);
    weights.MultiplyAdd(static_cast<const float*>(rows.input), output);
    aux_weights.MultiplyAdd(static_cast<const float*>(rows.aux), output);
    recurrent_weights.MultiplyAdd(state, output);
    for (int64_t i = 0; i < units; ++i) state[i] = output[i] = Activate(op.activation, output[i]);
  };
}

void BuildSvdf(const Svdf& op, const BoundNode& node, PlanBuilder& builder) {
  const bool integer = node.Input(0).dtype == DataType::kInt8;
  Cell cell = integer ? IntegerSvdfCell(op, node, builder) : FloatSvdfCell(op, node, builder);
  BuildOnePass(op.OnlyPass(node), std::move(cell), node, builder);
}

void BuildGru(const Gru& op, const BoundNode& node, PlanBuilder& builder) {
  const GruPass pass = op.OnlyPass(node);
  BuildOnePass(pass, GruCell(pass, builder), node, builder);
}

}  // namespace circlet::ref
