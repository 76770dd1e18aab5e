#include "ops/sequence/integer_lstm.h"

#include <algorithm>

#include "ops/math/fixed_math.h"

// Every factor is worked out in float32, as TFLite does.

namespace circlet {
namespace {

constexpr int kNarrowIntermediates = 3 * kLstmGates;
constexpr float kGateScale = 0x1p-12f;

const Operand& Intermediate(const BoundNode& node, int index) {
  const Operand& tensor = node.Intermediate(index);
  RequirePerTensor(tensor, "intermediate tensor");
  return tensor;
}

// Such tensors are often declared as float32, so their type does not bound the zero point.
int32_t Int8ZeroPoint(const Operand& tensor) {
  Require(RangeOf(DataType::kInt8).Clamp(tensor.zero_point()) == tensor.zero_point(),
          "an intermediate tensor has zero point {}, which int8 cannot hold", tensor.zero_point());
  return tensor.zero_point();
}

// A clip of less than a step is none.
Range<int32_t> ClippedRange(float clip, float scale, int32_t zero_point, DataType type) {
  const Range<int32_t> whole = RangeOf(type);
  const auto steps = static_cast<int32_t>(
      std::min(clip / scale, static_cast<float>(whole.max + std::abs(zero_point))));
  if (steps <= 0) return whole;
  return {whole.Clamp(zero_point - steps), whole.Clamp(zero_point + steps)};
}

IntegerLstm::Product NarrowProduct(float scale, const Operand& product, float sum_scale) {
  return {QuantizeMultiplier(scale / product.scale()), Int8ZeroPoint(product),
          QuantizeMultiplier(product.scale() / sum_scale)};
}

IntegerLstm::Gate GateOf(const BoundNode& node, const LstmPass& pass, int index,
                         const IntegerLstm& lstm) {
  const LstmGate& operands = pass.gates[index];
  const float input_scale = operands.weights->scale() * pass.input->scale();
  const float recurrent_scale =
      operands.recurrent_weights->scale() * pass.states[0].tensor->scale();
  IntegerLstm::Gate gate;
  if (lstm.narrow_products) {
    const float sum_scale = Intermediate(node, 3 * index).scale();
    gate.input = NarrowProduct(input_scale, Intermediate(node, 3 * index + 1), sum_scale);
    gate.recurrent = NarrowProduct(recurrent_scale, Intermediate(node, 3 * index + 2), sum_scale);
    gate.norm_scale = operands.norm->scale();
    return gate;
  }
  const float sum_scale = operands.norm != nullptr ? Intermediate(node, index).scale() : kGateScale;
  gate.input.multiplier = QuantizeMultiplier(input_scale / sum_scale);
  gate.recurrent.multiplier = QuantizeMultiplier(recurrent_scale / sum_scale);
  if (operands.peephole != nullptr) {
    const float product = std::ldexp(operands.peephole->scale(), lstm.cell_integer_bits - 15);
    gate.peephole = QuantizeMultiplier(product / sum_scale);
  }
  if (operands.norm != nullptr) {
    const float scale = operands.norm->scale();
    gate.norm = QuantizeMultiplier(scale / kGateScale);
    // TFLite's choice, to keep the normalized values from overflowing.
    gate.variance_floor = static_cast<int32_t>(std::clamp(10000 * scale, 1.0f, 0x1p30f));
  }
  return gate;
}

int CellIntegerBits(const Operand& cell, int most) {
  RequirePerTensor(cell, "cell state");
  const int bits = PowerOfTwoExponent(cell.scale()).value_or(INT16_MAX) + 15;
  RequireSupported(bits >= 0 && bits <= most,
                   "the cell state has scale {}; expected a power of two from 2^-15 to 2^{}",
                   cell.scale(), most - 15);
  return bits;
}

void CheckNarrowScheme(const LstmPass& pass) {
  const LstmGate& gate = pass.gates[kOutputGate];
  RequireSupported(
      pass.first_gate() == kForgetGate && gate.peephole == nullptr && gate.norm != nullptr &&
          pass.projection != nullptr,
      "12 intermediate tensors need layer norm and projection, without an input gate or peepholes");
}

}  // namespace

IntegerLstm IntegerLstmOf(const LstmOptions& options, const BoundNode& node, const LstmPass& pass) {
  RequireSupported(options.activation == Activation::kTanh,
                   "with an int8 input, an activation other than TANH is not implemented");
  const Operand& state = *pass.states[0].tensor;
  const Operand& cell = *pass.states[1].tensor;
  RequirePerTensor(*pass.input, "input");
  RequirePerTensor(*pass.output, "output");
  RequirePerTensor(state, "output state");

  IntegerLstm lstm = {.narrow_products = node.intermediate_count() == kNarrowIntermediates};
  if (lstm.narrow_products) CheckNarrowScheme(pass);
  lstm.cell_integer_bits = CellIntegerBits(cell, lstm.narrow_products ? 0 : 6);
  const bool beyond_cell = lstm.narrow_products && options.cell_clip >= 1;
  lstm.cell_range =
      ClippedRange(beyond_cell ? 0 : options.cell_clip, cell.scale(), 0, DataType::kInt16);
  lstm.projection_range = ClippedRange(options.proj_clip, pass.output->scale(),
                                       pass.output->zero_point(), DataType::kInt8);
  for (int gate = pass.first_gate(); gate < kLstmGates; ++gate) {
    lstm.gates[gate] = GateOf(node, pass, gate, lstm);
  }
  float hidden_scale = 0x1p-15f;
  if (!lstm.narrow_products) {
    const Operand& hidden = Intermediate(node, kLstmGates);
    hidden_scale = hidden.scale();
    lstm.hidden = QuantizeMultiplier(0x1p-30f / hidden_scale);
    lstm.hidden_zero_point = Int8ZeroPoint(hidden);
  }
  if (pass.projection != nullptr) {
    const float factor = pass.projection->scale() * hidden_scale / state.scale();
    lstm.projection = QuantizeMultiplier(factor);
    Require(!lstm.narrow_products || lstm.projection.shift < 15,
            "the scales give a rescaling factor of {}, which is out of range", factor);
  }
  return lstm;
}

}  // namespace circlet
