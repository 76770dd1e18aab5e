#include "backends/cpu/ops/lstm_cell.h"

#include "backends/cpu/machine/dispatch.h"

namespace circlet::cpu::general {

std::vector<float> RealValuesOf(const Operand* vector) {
  if (vector == nullptr) return {};
  if (vector->dtype == DataType::kFloat32) {
    return {vector->Values<float>().begin(), vector->Values<float>().end()};
  }
  std::vector<float> values;
  for (const int8_t steps : vector->Values<int8_t>()) values.push_back(vector->scale() * steps);
  return values;
}

LstmCell::LstmCell(const LstmOptions& options, const LstmPass& pass, Isa isa)
    : map_(SimdKernels<MapKernels>(isa)),
      rows_(SimdKernels<RowKernels>(isa)),
      cells_(pass.cells),
      clip_(options.cell_clip),
      ones_(pass.first_gate() == kInputGate ? 0 : cells_, 1.0f) {
  for (int i = pass.first_gate(); i < kLstmGates; ++i) {
    const LstmGate& gate = pass.gates[i];
    gates_[i] = {RealValuesOf(gate.peephole), RealValuesOf(gate.norm),
                 RealValuesOf(gate.norm != nullptr ? gate.bias : nullptr)};
  }
}

void LstmCell::CompleteSums(LstmGateIndex index, float* sums, const float* cell,
                            float* spare) const {
  const Gate& gate = gates_[index];
  if (!gate.peephole.empty()) {
    map_.multiply({{gate.peephole.data(), cell}, spare, cells_});
    map_.add({{sums, spare}, sums, cells_});
  }
  if (gate.norm.empty()) return;
  rows_.normalize({sums, sums, 1, cells_}, {.centered = true,
                                            .weight = 1 / static_cast<float>(cells_),
                                            .epsilon = 1e-8f,  // TFLite's.
                                            .gamma = gate.norm.data(),
                                            .beta = gate.bias.data()});
}

void LstmCell::Update(float* sums, float* cell, float* hidden) const {
  const bool coupled = !ones_.empty();
  float* const admitted = coupled ? hidden : sums;
  float* const kept = coupled ? sums : sums + cells_;
  float* const shown = kept + cells_;
  float* const candidate = shown + cells_;
  if (!coupled) CompleteSums(kInputGate, admitted, cell, hidden);
  CompleteSums(kForgetGate, kept, cell, hidden);
  CompleteSums(kCellGate, candidate, cell, hidden);
  map_.logistic({{sums}, sums, shown - sums});
  if (coupled) map_.subtract({{ones_.data(), kept}, admitted, cells_});
  map_.tanh({{candidate}, candidate, cells_});
  map_.multiply({{admitted, candidate}, candidate, cells_});
  map_.multiply({{kept, cell}, cell, cells_});
  map_.add({{cell, candidate}, cell, cells_});
  if (clip_ > 0) map_.clamp({{cell}, cell, cells_, {-clip_, clip_}});

  CompleteSums(kOutputGate, shown, cell, hidden);  // Its peephole sees the new cell.
  map_.logistic({{shown}, shown, cells_});
  map_.tanh({{cell}, candidate, cells_});
  map_.multiply({{shown, candidate}, hidden, cells_});
}

}  // namespace circlet::cpu::general
