// Which kernel does the work of an element-wise node.
#pragma once

#include "backends/cpu/ops/map_program.h"
#include "ops/node_facts.h"

namespace circlet::cpu::general {

// Of the node's leading inputs, without a float node's fused activation. Its kernel is null for a
// node that is not element-wise, or whose types it does not take. No kernel can fail.
MapFunction MapFunctionOf(const BoundNode& node, Isa isa);

MapFunction ClampFunction(Range<float> range, Isa isa);

// Roughly what an exponential, with a division, costs for each element.
inline constexpr double kTranscendentalCycles = 1.5;

}  // namespace circlet::cpu::general
