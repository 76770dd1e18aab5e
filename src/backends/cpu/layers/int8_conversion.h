// QUANTIZE and DEQUANTIZE between float32 and 8 bits.
#pragma once

#include "backends/cpu/planning/planner.h"

namespace circlet::cpu {

Support SupportsByteConversion(const BoundNode& node, Isa isa);
void BuildQuantize(const BoundNode& node, Planner& planner);
void BuildDequantize(const BoundNode& node, Planner& planner);

}  // namespace circlet::cpu
