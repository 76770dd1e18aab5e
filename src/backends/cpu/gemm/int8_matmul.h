// BATCH_MATMUL and FULLY_CONNECTED of any two 8-bit operands.
#pragma once

#include "backends/cpu/planning/planner.h"

namespace circlet::cpu {

Support SupportsQuantizedMatMul(const BoundNode& node, Isa isa);
void BuildQuantizedMatMul(const BoundNode& node, Planner& planner);

}  // namespace circlet::cpu
