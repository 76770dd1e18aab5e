// The quantized kernels' entry points, which register_quantized.cc lists.
#pragma once

#include "backends/cpu/planning/planner.h"

namespace circlet::cpu {

Support SupportsQuantizedTransposeConv(const BoundNode& node, Isa isa);
void BuildQuantizedTransposeConv(const BoundNode& node, Planner& planner);

void BuildQuantizedResize(const BoundNode& node, Planner& planner);

}  // namespace circlet::cpu
