#include "ops/sequence/integer_lstm.h"

#include <algorithm>
#include <optional>

#include "backends/ref/sequence/kernels.h"
#include "backends/ref/sequence/vectors.h"
#include "ops/math/fixed_math.h"

namespace circlet::ref {
namespace {

constexpr int kGateIntegerBits = 3;

// The scheme with narrow products works out its activations in float32, and truncates them.
int16_t GateSigmoid(const IntegerLstm& lstm, int16_t x) {
  if (!lstm.narrow_products) return LogisticQ15(x, kGateIntegerBits);
  return Saturate<int16_t>(static_cast<int32_t>(Sigmoid(x * 0x1p-12f) * 0x1p15f));
}

int16_t Tanh(const IntegerLstm& lstm, int16_t x, int integer_bits) {
  if (!lstm.narrow_products) return TanhQ15(x, integer_bits);
  const float real = std::ldexp(static_cast<float>(x), integer_bits - 15);
  return Saturate<int16_t>(static_cast<int32_t>(std::tanh(real) * 0x1p15f));
}

// The mean, the normalized values and the bias carry 10 more bits than the sums.
void NormalizeFixed(const IntegerLstm::Gate& gate, const int16_t* weights, const int32_t* bias,
                    std::span<int16_t> sums) {
  constexpr int32_t kOne = 1 << 10;
  const int64_t count = std::ssize(sums);
  int64_t total = 0;
  int64_t squares = 0;
  for (const int64_t sum : sums) {
    total += sum;
    squares += sum * sum;
  }
  const int64_t mean = total * kOne / count;
  const int64_t variance = (squares * (kOne * kOne / count) - mean * mean) / (kOne * kOne);
  const Multiplier factor =
      InverseSqrt(variance < 1 ? gate.variance_floor : static_cast<int32_t>(variance));
  for (int64_t i = 0; i < count; ++i) {
    const int64_t normalized = Rescale(static_cast<int32_t>(sums[i] * kOne - mean), factor);
    const auto weighted = static_cast<int32_t>(normalized * weights[i] + bias[i]);
    sums[i] = Saturate<int16_t>(Rescale(RoundingShiftRight(weighted, 10), gate.norm));
  }
}

void NormalizeInFloat(float scale, const int16_t* weights, const int32_t* bias,
                      std::span<int16_t> sums) {
  const auto count = static_cast<float>(sums.size());
  float total = 0;
  float squares = 0;
  for (const float sum : sums) {
    total += sum;
    squares += sum * sum;
  }
  const float mean = total / count;
  const float variance = squares / count - mean * mean;
  const float factor = 1 / std::sqrt(variance > 0 ? variance : 1e-8f);
  for (size_t i = 0; i < sums.size(); ++i) {
    const float real = (sums[i] - mean) * factor * weights[i] * scale +
                       static_cast<float>(bias[i]) * (0x1p-10f * scale);
    sums[i] = static_cast<int16_t>(RoundToRange(real * 0x1p12f, 0, RangeOf(DataType::kInt16)));
  }
}

class Gate {
 public:
  Gate(const LstmPass& pass, const IntegerLstm& lstm, int index, PlanBuilder& builder)
      : scales_(lstm.gates[index]),
        narrow_products_(lstm.narrow_products),
        cells_(pass.cells),
        input_{builder.Read(pass.gates[index].weights), pass.input->shape.back(),
               pass.input->zero_point()},
        recurrent_{builder.Read(pass.gates[index].recurrent_weights), pass.units,
                   pass.states[0].tensor->zero_point()},
        peephole_(builder.Read(pass.gates[index].peephole)),
        norm_(builder.Read(pass.gates[index].norm)),
        bias_(builder.Read(pass.gates[index].bias)),
        sums_(builder.Scratch(cells_ * sizeof(int16_t))) {}

  // The gate before its activation, in Q3.12.
  int16_t* Sums(const CellRows& rows) const {
    const std::span sums(sums_.data<int16_t>(), cells_);
    for (int64_t i = 0; i < cells_; ++i)
      sums[i] = narrow_products_ ? NarrowSum(rows, i) : Sum(rows, i);
    if (narrow_products_) {
      NormalizeInFloat(scales_.norm_scale, norm_.data<int16_t>(), bias_.data<int32_t>(), sums);
    } else if (norm_) {
      NormalizeFixed(scales_, norm_.data<int16_t>(), bias_.data<int32_t>(), sums);
    }
    return sums.data();
  }

 private:
  struct Matrix {
    Buffer weights;
    int64_t columns;
    int32_t zero_point;  // Of the vector.

    int32_t RowTimes(int64_t row, const void* vector) const {
      return Dot32(weights.data<int8_t>() + row * columns, static_cast<const int8_t*>(vector),
                   columns, zero_point);
    }
  };

  // Saturates after each term.
  int16_t Sum(const CellRows& rows, int64_t i) const {
    int16_t sum = 0;
    const auto add = [&](int32_t term, Multiplier multiplier) {
      sum = Saturate<int16_t>(WrappingAdd(sum, Rescale(term, multiplier)));
    };
    add(WrappingAdd(input_.RowTimes(i, rows.input), norm_ ? 0 : bias_.data<int32_t>()[i]),
        scales_.input.multiplier);
    add(recurrent_.RowTimes(i, rows.states[0]), scales_.recurrent.multiplier);
    if (peephole_)
      add(peephole_.data<int16_t>()[i] * static_cast<int16_t*>(rows.states[1])[i],
          scales_.peephole);
    return sum;
  }

  int16_t NarrowSum(const CellRows& rows, int64_t i) const {
    const auto through_int8 = [](int32_t term, const IntegerLstm::Product& product) {
      const int32_t stored =
          Saturate<int8_t>(WrappingAdd(Rescale(term, product.multiplier), product.zero_point));
      return Rescale(stored - product.zero_point, product.to_sum);
    };
    return Saturate<int16_t>(
        WrappingAdd(through_int8(input_.RowTimes(i, rows.input), scales_.input),
                    through_int8(recurrent_.RowTimes(i, rows.states[0]), scales_.recurrent)));
  }

  IntegerLstm::Gate scales_;
  bool narrow_products_;
  int64_t cells_;
  Matrix input_;
  Matrix recurrent_;
  Buffer peephole_;
  Buffer norm_;
  Buffer bias_;
  Buffer sums_;
};

class IntegerCell {
 public:
  IntegerCell(const IntegerLstm& lstm, const LstmPass& pass, PlanBuilder& builder)
      : lstm_(lstm),
        cells_(pass.cells),
        units_(pass.units),
        state_zero_point_(pass.states[0].tensor->zero_point()),
        projection_(builder.Read(pass.projection)),
        projection_bias_(builder.Read(pass.projection_bias)) {
    for (int gate = pass.first_gate(); gate < kLstmGates; ++gate)
      gates_[gate].emplace(pass, lstm, gate, builder);
  }

  void operator()(const CellRows& rows) const {
    auto* state = static_cast<int8_t*>(rows.states[0]);
    auto* cell = static_cast<int16_t*>(rows.states[1]);
    UpdateCell(rows, cell);
    int16_t* hidden = gates_[kOutputGate]->Sums(rows);
    for (int64_t i = 0; i < cells_; ++i) {
      hidden[i] =
          Hidden(GateSigmoid(lstm_, hidden[i]) * Tanh(lstm_, cell[i], lstm_.cell_integer_bits));
    }
    for (int64_t i = 0; i < units_; ++i)
      state[i] = static_cast<int8_t>(projection_ ? Project(hidden, i) : hidden[i]);
    std::copy_n(state, units_, static_cast<int8_t*>(rows.output));
  }

 private:
  void UpdateCell(const CellRows& rows, int16_t* cell) const {
    const int16_t* input = gates_[kInputGate] ? gates_[kInputGate]->Sums(rows) : nullptr;
    const int16_t* forget = gates_[kForgetGate]->Sums(rows);
    const int16_t* candidate = gates_[kCellGate]->Sums(rows);
    for (int64_t i = 0; i < cells_; ++i) {
      const int32_t kept = GateSigmoid(lstm_, forget[i]);
      const int32_t admitted = input != nullptr ? GateSigmoid(lstm_, input[i]) : INT16_MAX - kept;
      const int32_t added = admitted * Tanh(lstm_, candidate[i], kGateIntegerBits);
      cell[i] = static_cast<int16_t>(
          lstm_.cell_range.Clamp(RoundingShiftRight(kept * cell[i], 15) +
                                 RoundingShiftRight(added, 15 + lstm_.cell_integer_bits)));
    }
  }

  // From Q0.30: the output if there is no projection, or else its input less the zero point.
  int16_t Hidden(int32_t product) const {
    if (lstm_.narrow_products) return static_cast<int16_t>(RoundingShiftRight(product, 15));
    // Before a projection TFLite gives the zero point the opposite sign.
    const int32_t zero_point = projection_ ? -lstm_.hidden_zero_point : lstm_.hidden_zero_point;
    const int32_t stored =
        Saturate<int8_t>(WrappingAdd(Rescale(product, lstm_.hidden), zero_point));
    return static_cast<int16_t>(projection_ ? stored - zero_point : stored);
  }

  int32_t Project(const int16_t* hidden, int64_t unit) const {
    const int64_t sum = Dot<int64_t>(projection_.data<int8_t>() + unit * cells_, hidden, cells_) +
                        (projection_bias_ ? projection_bias_.data<int32_t>()[unit] : 0);
    const int32_t scaled = lstm_.narrow_products
                               ? RescaleWide(sum, lstm_.projection)
                               : Rescale(static_cast<int32_t>(sum), lstm_.projection);
    return lstm_.projection_range.Clamp(WrappingAdd(scaled, state_zero_point_));
  }

  IntegerLstm lstm_;
  int64_t cells_;
  int64_t units_;
  int32_t state_zero_point_;
  std::array<std::optional<Gate>, kLstmGates> gates_;
  Buffer projection_;
  Buffer projection_bias_;
};

}  // namespace

Cell IntegerLstmCell(const LstmOptions& options, const BoundNode& node, const LstmPass& pass,
                     PlanBuilder& builder) {
  return IntegerCell(IntegerLstmOf(options, node, pass), pass, builder);
}

}  // namespace circlet::ref
