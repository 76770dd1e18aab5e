// One-way LSTMs with tanh, constant weights and states that are variables. With an int8 input, only
// the cell that Keras writes: four gates, and no peepholes, normalization or projection.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "backends/cpu/machine/index.h"
#include "backends/cpu/planning/planner.h"
#include "ops/sequence/lstm.h"

namespace circlet::cpu::general {

// The order in which the gates' sums are kept: those that take a sigmoid come first.
inline constexpr std::array<LstmGateIndex, kLstmGates> kGateOrder = {kInputGate, kForgetGate,
                                                                     kOutputGate, kCellGate};

// Those of kGateOrder that the pass has.
inline std::span<const LstmGateIndex> GatesOf(const LstmPass& pass) {
  return std::span(kGateOrder).subspan(pass.first_gate() == kInputGate ? 0 : 1);
}

// What those gates' float sums start from: zeros where the bias follows a normalization.
std::vector<float> GateBiases(const LstmPass& pass);

// The sizes and the tensors of a pass.
struct LstmRows {
  LstmRows(const LstmPass& pass, PlanBuilder& builder);

  // Of the input and of the output.
  Index Row(Index time, Index batch) const { return time * time_stride + batch * batch_stride; }

  Index steps, batches, width, cells, units;
  Index time_stride, batch_stride;
  Buffer input, state, cell, output;
};

// Gives the sums of the gates at one time: for each batch, a row with `cells` floats for each gate.
struct GateSums {
  float* data;
  Index stride;
};
using FloatGates = UniqueFunction<GateSums(StepContext& context, Index time)>;

// state = the projection of `hidden`, with its bias.
using Projection = UniqueFunction<void(const float* hidden, float* state)>;

}  // namespace circlet::cpu::general
