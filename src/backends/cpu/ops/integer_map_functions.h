#pragma once

#include "backends/cpu/ops/map_program.h"

namespace circlet::cpu::integer {

// For element-wise nodes that read or write int16, and for PRELU and SQUARED_DIFFERENCE on 8 bits.
// It includes the fused activation. Its kernel is null for any other node.
general::MapFunction MapFunctionOf(const BoundNode& node, Isa isa);

}  // namespace circlet::cpu::integer
