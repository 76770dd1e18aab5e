// BATCH_MATMUL and FULLY_CONNECTED of any two 8-bit operands, and BATCH_MATMUL of int16 ones.
#pragma once

#include "backends/cpu/planning/planner.h"

namespace circlet::cpu {

Support SupportsQuantizedMatMul(const BoundNode& node, Isa isa);
void BuildQuantizedMatMul(const BoundNode& node, Planner& planner);

}  // namespace circlet::cpu
