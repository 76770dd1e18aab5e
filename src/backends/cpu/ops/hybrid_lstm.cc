#include "backends/cpu/ops/hybrid_lstm.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/gemm/quantizer.h"
#include "backends/cpu/kernels/matrix_vector.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "ops/math/fixed_math.h"
#include "ops/sequence/integer_lstm.h"

namespace circlet::cpu::hybrid {
namespace {

using general::kGateOrder;
using general::LstmRows;

std::vector<const Operand*> GateWeights(const LstmPass& pass, const Operand* LstmGate::*matrix) {
  std::vector<const Operand*> matrices;
  for (const int gate : general::GatesOf(pass)) matrices.push_back(pass.gates[gate].*matrix);
  return matrices;
}

// Matrices of one shape that multiply the same vector.
class GateMatrices {
 public:
  GateMatrices(const std::vector<const Operand*>& matrices, Planner& planner)
      : format_(DotKernels<VectorKernels>(planner.isa()).int8),
        cells_(matrices[0]->shape[0]),
        depth_(matrices[0]->shape[1]),
        bytes_(planner.builder().Scratch(depth_)),
        row_(planner.builder().Scratch(RoundUp(depth_, kPreparedGranule) * sizeof(int16_t))) {
    for (const Operand* matrix : matrices) {
      weights_.push_back(planner.builder().Read(*matrix));
      quantizations_.push_back(matrix->quantization);
    }
  }

  // sums = addends + the products. The two do not overlap.
  void MultiplyFloats(const QuantizeKernels& kernels, bool asymmetric, const float* vector,
                      const float* addends, float* sums) const {
    auto* const bytes = bytes_.data<uint8_t>();
    const RowQuantization chosen =
        ChooseRowQuantization(kernels.range({vector, depth_}), asymmetric);
    QuantizeToBytes(kernels, chosen, {vector, depth_}, false, bytes);
    format_.prepare(bytes, depth_, {false, chosen.zero_point + 128}, row_.data<int16_t>());
    for (int i = 0; i < std::ssize(weights_); ++i) {
      VectorProduct call = Call(i);
      call.row_scale = chosen.scale;
      call.bias = addends + i * cells_;
      call.output = sums + i * cells_;
      format_.multiply(call);
    }
  }

  void MultiplyIntegers(const int8_t* vector, int zero_point, int32_t* sums) const {
    format_.prepare(reinterpret_cast<const uint8_t*>(vector), depth_, {true, zero_point},
                    row_.data<int16_t>());
    for (int i = 0; i < std::ssize(weights_); ++i) {
      VectorProduct call = Call(i);
      call.sums = sums + i * cells_;
      format_.multiply(call);
    }
  }

 private:
  VectorProduct Call(int gate) const {
    const std::vector<float>& scales = quantizations_[gate]->scales;
    return {.weights = weights_[gate].data(),
            .depth = depth_,
            .columns = {0, cells_},
            .row = row_.data(),
            .scales = scales.data(),
            .scale_step = scales.size() > 1 ? 1 : 0,
            .range = {-INFINITY, INFINITY}};
  }

  IntegerFormat format_;
  Index cells_, depth_;
  Buffer bytes_, row_;
  std::vector<Buffer> weights_;
  std::vector<std::shared_ptr<const Quantization>> quantizations_;
};

std::vector<int32_t> JoinBiases(const LstmPass& pass) {
  std::vector<int32_t> joined;
  for (const int gate : kGateOrder) {
    const auto values = pass.gates[gate].bias->Values<int32_t>();
    joined.insert(joined.end(), values.begin(), values.end());
  }
  return joined;
}

// `by_input` has no bias yet.
void UpdateIntegerCell(const IntegerLstm& lstm, Index cells, const int32_t* bias,
                       const int32_t* by_input, const int32_t* by_state, int16_t* cell,
                       int8_t* state) {
  constexpr int kGateBits = 3;  // Their sums are Q3.12.
  constexpr Range<int32_t> kWord = {INT16_MIN, INT16_MAX}, kByte = {INT8_MIN, INT8_MAX};
  for (Index i = 0; i < cells; ++i) {
    const auto sum = [&](int place) {
      const IntegerLstm::Gate& gate = lstm.gates[kGateOrder[place]];
      const Index at = place * cells + i;
      const int32_t first =
          kWord.Clamp(Rescale(WrappingAdd(by_input[at], bias[at]), gate.input.multiplier));
      return static_cast<int16_t>(
          kWord.Clamp(WrappingAdd(first, Rescale(by_state[at], gate.recurrent.multiplier))));
    };
    const int32_t added = LogisticQ15(sum(0), kGateBits) * TanhQ15(sum(3), kGateBits);
    const int32_t kept = LogisticQ15(sum(1), kGateBits) * cell[i];
    cell[i] = static_cast<int16_t>(lstm.cell_range.Clamp(
        RoundingShiftRight(kept, 15) + RoundingShiftRight(added, 15 + lstm.cell_integer_bits)));
    const int32_t shown = LogisticQ15(sum(2), kGateBits) * TanhQ15(cell[i], lstm.cell_integer_bits);
    state[i] = static_cast<int8_t>(
        kByte.Clamp(WrappingAdd(Rescale(shown, lstm.hidden), lstm.hidden_zero_point)));
  }
}

}  // namespace

general::FloatGates PlanLstmGates(const LstmOptions& options, const LstmPass& pass,
                                  const LstmRows& rows, Planner& planner) {
  const QuantizeKernels* kernels = &SimdKernels<QuantizeKernels>(planner.isa());
  const GateMatrices by_input(GateWeights(pass, &LstmGate::weights), planner);
  const GateMatrices by_state(GateWeights(pass, &LstmGate::recurrent_weights), planner);
  const Index width = std::ssize(general::GatesOf(pass)) * rows.cells;
  const Buffer scratch = planner.builder().Scratch((rows.batches + 1) * width * sizeof(float));
  return [=, bias = general::GateBiases(pass), asymmetric = options.asymmetric_quantize_inputs](
             StepContext&, Index time) {
    float* const partial = scratch.data<float>();
    float* const sums = partial + width;
    for (Index batch = 0; batch < rows.batches; ++batch) {
      by_input.MultiplyFloats(*kernels, asymmetric,
                              rows.input.data<float>() + rows.Row(time, batch) * rows.width,
                              bias.data(), partial);
      by_state.MultiplyFloats(*kernels, asymmetric, rows.state.data<float>() + batch * rows.units,
                              partial, sums + batch * width);
    }
    return general::GateSums{sums, width};
  };
}

general::Projection PlanLstmProjection(const LstmOptions& options, const LstmPass& pass,
                                       std::vector<float> bias, Planner& planner) {
  return [matrix = GateMatrices({pass.projection}, planner), bias = std::move(bias),
          kernels = &SimdKernels<QuantizeKernels>(planner.isa()),
          asymmetric = options.asymmetric_quantize_inputs](const float* hidden, float* state) {
    matrix.MultiplyFloats(*kernels, asymmetric, hidden, bias.data(), state);
  };
}

void PlanIntegerLstm(const LstmOptions& options, const BoundNode& node, const LstmPass& pass,
                     const LstmRows& rows, Planner& planner) {
  const IntegerLstm lstm = IntegerLstmOf(options, node, pass);
  const GateMatrices by_input(GateWeights(pass, &LstmGate::weights), planner);
  const GateMatrices by_state(GateWeights(pass, &LstmGate::recurrent_weights), planner);
  const Index cells = rows.cells, width = kLstmGates * cells;
  const int input_zero = pass.input->zero_point(), state_zero = pass.states[0].tensor->zero_point();
  const Buffer scratch = planner.builder().Scratch(2 * width * sizeof(int32_t));
  AddStep(
      planner.builder(), "integer_lstm", node, [=, bias = JoinBiases(pass)](StepContext& context) {
        int32_t* const sums = scratch.data<int32_t>();
        for (Index i = 0; i < rows.steps * rows.batches; ++i) {
          context.CheckInterrupt();
          const Index batch = i % rows.batches, row = rows.Row(i / rows.batches, batch);
          int8_t* const state = rows.state.data<int8_t>() + batch * cells;
          by_input.MultiplyIntegers(rows.input.data<int8_t>() + row * rows.width, input_zero, sums);
          by_state.MultiplyIntegers(state, state_zero, sums + width);
          UpdateIntegerCell(lstm, cells, bias.data(), sums, sums + width,
                            rows.cell.data<int16_t>() + batch * cells, state);
          std::copy_n(state, cells, rows.output.data<int8_t>() + row * cells);
        }
      });
}

}  // namespace circlet::cpu::hybrid
