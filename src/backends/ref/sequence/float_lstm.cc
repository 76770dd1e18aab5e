#include <algorithm>
#include <numeric>
#include <optional>

#include "backends/ref/sequence/kernels.h"
#include "backends/ref/sequence/vectors.h"

namespace circlet::ref {
namespace {

Range<float> ClipRange(float clip) {
  return clip > 0 ? Range<float>{-clip, clip} : Range<float>{-INFINITY, INFINITY};
}

// To mean 0 and variance 1.
void Normalize(std::span<float> values) {
  constexpr float kEpsilon = 1e-8f;  // TFLite's.
  const auto count = static_cast<float>(values.size());
  const float mean = std::accumulate(values.begin(), values.end(), 0.0f) / count;
  float squares = 0;
  for (const float value : values) squares += (value - mean) * (value - mean);
  const float factor = 1 / std::sqrt(squares / count + kEpsilon);
  for (float& value : values) value = (value - mean) * factor;
}

class Gate {
 public:
  Gate(const LstmGate& gate, int64_t cells, bool asymmetric, PlanBuilder& builder)
      : cells_(cells),
        weights_(gate.weights, asymmetric, builder),
        aux_weights_(gate.aux_weights, asymmetric, builder),
        recurrent_weights_(gate.recurrent_weights->rank() == 2 ? gate.recurrent_weights : nullptr,
                           asymmetric, builder),
        diagonal_(gate.recurrent_weights->rank() == 1 ? gate.recurrent_weights : nullptr, builder),
        peephole_(gate.peephole, builder),
        norm_(gate.norm, builder),
        bias_(builder.Read(gate.bias)),
        sums_(builder.Scratch(cells * sizeof(float))) {}

  // The gate before its activation.
  float* Sums(const CellRows& rows) const {
    const auto* state = static_cast<const float*>(rows.states[0]);
    const auto* cell = static_cast<const float*>(rows.states[1]);
    auto* sums = sums_.data<float>();
    StartFrom(norm_ ? Buffer() : bias_, cells_, sums);
    weights_.MultiplyAdd(static_cast<const float*>(rows.input), sums);
    aux_weights_.MultiplyAdd(static_cast<const float*>(rows.aux), sums);
    recurrent_weights_.MultiplyAdd(state, sums);
    for (int64_t i = 0; i < cells_; ++i) {
      if (diagonal_) sums[i] += diagonal_[i] * state[i];
      if (peephole_) sums[i] += peephole_[i] * cell[i];
    }
    if (!norm_) return sums;
    Normalize({sums, sums + cells_});
    for (int64_t i = 0; i < cells_; ++i) sums[i] = norm_[i] * sums[i] + bias_.data<float>()[i];
    return sums;
  }

 private:
  int64_t cells_;
  FloatMatrix weights_;
  FloatMatrix aux_weights_;
  FloatMatrix recurrent_weights_;
  FloatFactors diagonal_;
  FloatFactors peephole_;
  FloatFactors norm_;
  Buffer bias_;
  Buffer sums_;
};

class FloatLstm {
 public:
  FloatLstm(const LstmOptions& options, const LstmPass& pass, PlanBuilder& builder)
      : options_(options),
        cells_(pass.cells),
        units_(pass.units),
        projected_(pass.projection != nullptr),
        projection_(pass.projection, options.asymmetric_quantize_inputs, builder),
        projection_bias_(builder.Read(pass.projection_bias)) {
    for (int gate = pass.first_gate(); gate < kLstmGates; ++gate) {
      gates_[gate].emplace(pass.gates[gate], cells_, options.asymmetric_quantize_inputs, builder);
    }
  }

  void operator()(const CellRows& rows) const {
    auto* state = static_cast<float*>(rows.states[0]);
    auto* cell = static_cast<float*>(rows.states[1]);
    UpdateCell(rows, cell);
    float* hidden = gates_[kOutputGate]->Sums(rows);  // Its peephole sees the new cell.
    for (int64_t i = 0; i < cells_; ++i)
      hidden[i] = Sigmoid(hidden[i]) * Activate(options_.activation, cell[i]);
    if (projected_) {
      StartFrom(projection_bias_, units_, state);
      projection_.MultiplyAdd(hidden, state);
      for (int64_t i = 0; i < units_; ++i) state[i] = ClipRange(options_.proj_clip).Clamp(state[i]);
    } else {
      std::copy_n(hidden, units_, state);
    }
    std::copy_n(state, units_, static_cast<float*>(rows.output));
  }

 private:
  void UpdateCell(const CellRows& rows, float* cell) const {
    const float* input = gates_[kInputGate] ? gates_[kInputGate]->Sums(rows) : nullptr;
    const float* forget = gates_[kForgetGate]->Sums(rows);
    const float* candidate = gates_[kCellGate]->Sums(rows);
    for (int64_t i = 0; i < cells_; ++i) {
      const float kept = Sigmoid(forget[i]);
      const float admitted = input != nullptr ? Sigmoid(input[i]) : 1 - kept;
      cell[i] = ClipRange(options_.cell_clip)
                    .Clamp(kept * cell[i] + admitted * Activate(options_.activation, candidate[i]));
    }
  }

  LstmOptions options_;
  int64_t cells_;
  int64_t units_;
  std::array<std::optional<Gate>, kLstmGates> gates_;
  bool projected_;
  FloatMatrix projection_;
  Buffer projection_bias_;
};

}  // namespace

Cell FloatLstmCell(const LstmOptions& options, const LstmPass& pass, PlanBuilder& builder) {
  return FloatLstm(options, pass, builder);
}

}  // namespace circlet::ref
