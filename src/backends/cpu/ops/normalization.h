#pragma once

#include <vector>

#include "backends/cpu/kernels/float_row.h"
#include "backends/cpu/planning/planner.h"

namespace circlet::cpu::general {

// A normalization along the last axis, with constants of its own.
struct RowNorm {
  NormParameters parameters;
  std::vector<float> gamma = {};  // One for each column, or none.
  std::vector<float> beta = {};
};

void PlanRowNorm(RowNorm norm, NodeList nodes, const Operand& input, Planner& planner);

}  // namespace circlet::cpu::general
