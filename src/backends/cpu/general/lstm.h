// LSTMs with the cell that Keras writes: four gates and tanh, with no peepholes, normalization or
// projection, and with states that are variables.
#pragma once

#include <array>

#include "backends/cpu/index.h"
#include "backends/cpu/planner.h"
#include "ops/sequence/lstm.h"

namespace circlet::cpu::general {

// The order in which the gates' sums are kept: those that take a sigmoid come first.
inline constexpr std::array<LstmGateIndex, kLstmGates> kGateOrder = {kInputGate, kForgetGate,
                                                                     kOutputGate, kCellGate};

// The sizes and the tensors of a pass.
struct LstmRows {
  LstmRows(const LstmPass& pass, PlanBuilder& builder);

  // Of the input and of the output.
  Index Row(Index time, Index batch) const { return time * time_stride + batch * batch_stride; }

  Index steps, batches, width, cells;
  Index time_stride, batch_stride;
  Buffer input, state, cell, output;
};

// Gives the sums of the gates at one time: a row of 4 * cells floats for each batch.
struct GateSums {
  float* data;
  Index stride;
};
using FloatGates = UniqueFunction<GateSums(StepContext& context, Index time)>;

}  // namespace circlet::cpu::general
