// The LSTMs of lstm.h with int8 weights, on the matrix-vector kernels.
#pragma once

#include "backends/cpu/ops/lstm.h"

namespace circlet::cpu::hybrid {

// For a float input.
general::FloatGates PlanLstmGates(const LstmOptions& options, const LstmPass& pass,
                                  const general::LstmRows& rows, Planner& planner);
general::Projection PlanLstmProjection(const LstmOptions& options, const LstmPass& pass,
                                       std::vector<float> bias, Planner& planner);

// Adds the step for an int8 input.
void PlanIntegerLstm(const LstmOptions& options, const BoundNode& node, const LstmPass& pass,
                     const general::LstmRows& rows, Planner& planner);

}  // namespace circlet::cpu::hybrid
