#pragma once

#include "backends/cpu/planning/planner.h"
#include "ops/nn/matmul.h"

namespace circlet::cpu::f32 {

// For float32 operands of any shape. The right one is packed on every run.
void BuildBatchMatMul(const BatchMatMul& op, const BoundNode& node, Planner& planner);

}  // namespace circlet::cpu::f32
