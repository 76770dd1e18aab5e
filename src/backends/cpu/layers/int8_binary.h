// 8-bit ADD, SUB, MUL and SQUARED_DIFFERENCE.
#pragma once

#include "backends/cpu/kernels/int8_pointwise.h"
#include "backends/cpu/planning/planner.h"

namespace circlet::cpu {

// Whether the node is one of these, and all its operands are quantized to 8 bits.
bool IsByteBinary(const BoundNode& node);

PointwiseKernels::Binary BinaryKernelOf(const BoundNode& node, Isa isa);
BinaryConstants BinaryConstantsOf(const BoundNode& node);

Support SupportsQuantizedBinary(const BoundNode& node, Isa isa);
void BuildQuantizedBinary(const BoundNode& node, Planner& planner);

}  // namespace circlet::cpu
